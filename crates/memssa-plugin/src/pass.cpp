// Registers the pass, which LLVM's C API cannot do.

#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"

using namespace llvm;

extern "C" bool memssa_run_pass(LLVMModuleRef module);

namespace {

struct MemssaPass : PassInfoMixin<MemssaPass> {
  static StringRef name() { return "memssa"; }

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    return memssa_run_pass(wrap(&module)) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

void addPass(ModulePassManager &passes, OptimizationLevel level) {
  if (level != OptimizationLevel::O0)
    passes.addPass(MemssaPass());
}

} // namespace

extern "C" void memssa_register_pass(PassBuilder &builder) {
  builder.registerPipelineParsingCallback(
      [](StringRef name, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (name != MemssaPass::name())
          return false;
        passes.addPass(MemssaPass());
        return true;
      });
  // After inlining and before the vectoriser.
  builder.registerOptimizerEarlyEPCallback(
      [](ModulePassManager &passes, OptimizationLevel level, ThinOrFullLTOPhase) {
        addPass(passes, level);
      });
  // Full LTO has a pipeline of its own, without that place.
  builder.registerFullLinkTimeOptimizationLastEPCallback(addPass);
}
