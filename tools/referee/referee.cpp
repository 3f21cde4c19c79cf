// Judges Memory SSA listings against LLVM 22 and against the running program. See ../README.md.
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/MemorySSA.h"
#include "llvm/Analysis/MemorySSAUpdater.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"
#include <ctime>
using namespace llvm;

static cl::opt<std::string> Mode(cl::Positional, cl::Required, cl::desc("time|edits|compare|shadow"));
static cl::opt<std::string> ModulePath(cl::Positional, cl::Required, cl::desc("MODULE"));
static cl::opt<std::string> ListingPath(cl::Positional, cl::desc("[LISTING]"));
static cl::opt<bool> ListWeaker("weaker", cl::desc("compare: print each answer weaker than LLVM's"));
static cl::opt<bool> Walker("walker", cl::desc("compare: every def must have an answer too"));
static cl::opt<bool> OpaqueNew("opaque-new", cl::desc("compare: let LLVM know no more of operator new than its attributes"));
static cl::opt<bool> UsesOnly("uses-only", cl::desc("time: leave out the clobbers of defs"));
static ExitOnError OrExit("referee: ", 2);

[[noreturn]] static void fail(const Twine &Message) {
  errs() << "referee: " << Message << "\n";
  exit(1);
}

/// Adds the seconds that `Work` takes to `Total`.
static void timed(double &Total, function_ref<void()> Work) {
  auto Now = [] {
    timespec T;
    clock_gettime(CLOCK_MONOTONIC, &T);
    return T.tv_sec + T.tv_nsec * 1e-9;
  };
  double Start = Now();
  Work();
  Total += Now() - Start;
}

/// The analyses as `opt` sets them up.
struct Analyses {
  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Sccs;
  ModuleAnalysisManager Modules;
  PassBuilder Builder;
  Analyses() {
    Builder.registerModuleAnalyses(Modules);
    Builder.registerCGSCCAnalyses(Sccs);
    Builder.registerFunctionAnalyses(Functions);
    Builder.registerLoopAnalyses(Loops);
    Builder.crossRegisterProxies(Loops, Functions, Sccs, Modules);
  }
  MemorySSA &memorySSA(Function &F) { return Functions.getResult<MemorySSAAnalysis>(F).getMSSA(); }
};

static std::vector<MemoryAccess *> accessesInOrder(Function &F, MemorySSA &SSA) {
  std::vector<MemoryAccess *> All;
  for (BasicBlock &B : F)
    if (auto *List = SSA.getBlockAccesses(&B))
      for (const MemoryAccess &A : *List) All.push_back(const_cast<MemoryAccess *>(&A));
  return All;
}

static std::string printed(const MemoryAccess &A) {
  std::string Text;
  raw_string_ostream(Text) << A;
  return Text;
}

/// A def's or phi's line without the cached clobber that may follow it.
static StringRef structure(StringRef Line) { return Line.take_front(Line.rfind(')') + 1); }

/// What a listing claims: for each access that has an answer, the access that clobbers it.
using Claims = std::vector<std::pair<MemoryUseOrDef *, MemoryAccess *>>;

/// The annotation lines of `print<memoryssa>` or `print<memoryssa-walker>` output, read in order.
class Listing {
  std::unique_ptr<MemoryBuffer> Text = OrExit(errorOrToExpected(MemoryBuffer::getFileOrSTDIN(ListingPath)));
  StringRef Rest = Text->getBuffer();

  StringRef nextAnnotation() {
    while (!Rest.empty()) {
      StringRef Line;
      std::tie(Line, Rest) = Rest.split('\n');
      if (!Line.consume_front("; ")) continue;
      StringRef Kind = Line.ltrim("0123456789");
      if (Line.starts_with("MemoryUse(") || Kind.starts_with(" = MemoryDef(") || Kind.starts_with(" = MemoryPhi(")) return Line;
    }
    return "";
  }

public:
  /// Fails unless the listing has exactly LLVM's defs, uses and phis for `F`.
  Claims read(Function &F, MemorySSA &SSA) {
    auto All = accessesInOrder(F, SSA);
    StringMap<MemoryAccess *> Named{{"liveOnEntry", SSA.getLiveOnEntryDef()}};
    for (MemoryAccess *A : All) {
      if (auto *Def = dyn_cast<MemoryDef>(A)) Named[utostr(Def->getID())] = A;
      if (auto *Phi = dyn_cast<MemoryPhi>(A)) Named[utostr(Phi->getID())] = A;
    }
    Claims Found;
    for (MemoryAccess *A : All) {
      StringRef Line = nextAnnotation();
      auto [Own, Walked] = Line.split(" - clobbered by ");
      StringRef Answer = Walked.split(' ').first;
      bool Same = isa<MemoryUse>(A) ? Own.consume_front("MemoryUse(") : structure(Own) == structure(printed(*A));
      if (isa<MemoryUse>(A) && Answer.empty()) Answer = Own.split(')').first;
      if (!Same || (!Answer.empty() && !Named.count(Answer)))
        fail(F.getName() + ": LLVM has `" + printed(*A) + "` where the listing has `" + Line + "`");
      if (Walker && Answer.empty() && !isa<MemoryPhi>(A)) fail(F.getName() + ": `" + Line + "` has no clobber");
      if (!Answer.empty()) Found.push_back({cast<MemoryUseOrDef>(A), Named[Answer]});
    }
    return Found;
  }

  void expectEnd() {
    if (StringRef Line = nextAnnotation(); !Line.empty()) fail("the listing has an extra `" + Line + "`");
  }
};

static int timePhases(Module &M, double Parse) {
  Analyses A;
  double Dominators = 0, Build = 0, Uses = 0, Defs = 0;
  size_t Count = 0;
  for (Function &F : M) {
    if (F.isDeclaration()) continue;
    MemorySSA *SSA;
    timed(Dominators, [&] { A.Functions.getResult<DominatorTreeAnalysis>(F); });
    timed(Build, [&] { SSA = &A.memorySSA(F); });
    timed(Uses, [&] { SSA->ensureOptimizedUses(); });
    auto All = accessesInOrder(F, *SSA);
    Count += All.size();
    timed(Defs, [&] {
      if (UsesOnly) return;
      BatchAAResults Batch(SSA->getAA());
      for (MemoryAccess *Access : All)
        if (isa<MemoryDef>(Access)) SSA->getWalker()->getClobberingMemoryAccess(Access, Batch);
    });
    A.Functions.clear(F, F.getName());
  }
  outs() << format("accesses=%zu parse=%.7f dominators=%.7f build=%.7f uses=%.7f defs=%.7f\n", Count, Parse, Dominators, Build, Uses, Defs);
  return 0;
}

/// Takes each store out of Memory SSA and puts it back, in layout order.
static int timeEdits(Module &M) {
  Analyses A;
  double Seconds = 0;
  size_t Stores = 0;
  for (Function &F : M) {
    if (F.isDeclaration()) continue;
    MemorySSA &SSA = A.memorySSA(F);
    MemorySSAUpdater Updater(&SSA);
    for (BasicBlock &B : F) {
      if (!SSA.getDomTree().isReachableFromEntry(&B)) continue;
      MemoryAccess *Previous = nullptr;
      for (Instruction &I : B) {
        if (isa<StoreInst>(I) && ++Stores)
          timed(Seconds, [&] {
            Updater.removeMemoryAccess(&I);
            MemoryAccess *New = Previous ? Updater.createMemoryAccessAfter(&I, nullptr, Previous)
                                         : Updater.createMemoryAccessInBB(&I, nullptr, &B, MemorySSA::Beginning);
            Updater.insertDef(cast<MemoryDef>(New), /*RenameUses=*/true);
          });
        if (MemoryAccess *Here = SSA.getMemoryAccess(&I)) Previous = Here;
      }
    }
    A.Functions.clear(F, F.getName());
  }
  outs() << format("stores=%zu edits=%.7f\n", Stores, Seconds);
  return 0;
}

/// Makes LLVM take each `new` expression for a call of the program's own function.
static void hideOperatorNew(Module &M) {
  for (Function &F : M)
    if (F.getName().starts_with("_Znw") || F.getName().starts_with("_Zna")) F.setName("own" + F.getName().str());
}

static int compare(Module &M) {
  if (OpaqueNew) hideOperatorNew(M);
  Analyses A;
  Listing Theirs;
  struct { const char *Name; size_t All = 0, Stronger = 0, Weaker = 0; } Kinds[] = {{"loads"}, {"calls"}, {"defs"}};
  for (Function &F : M) {
    if (F.isDeclaration()) continue;
    MemorySSA &SSA = A.memorySSA(F);
    Claims Found = Theirs.read(F, SSA);
    SSA.ensureOptimizedUses();
    for (auto [Access, Claimed] : Found) {
      MemoryAccess *Llvm = isa<MemoryUse>(Access) ? Access->getDefiningAccess() : SSA.getWalker()->getClobberingMemoryAccess(Access);
      auto &Kind = Kinds[isa<MemoryDef>(Access) ? 2 : !isa<LoadInst>(Access->getMemoryInst())];
      Kind.All++;
      if (Claimed == Llvm) continue;
      if (SSA.dominates(Claimed, Llvm)) Kind.Stronger++;
      else if (!SSA.dominates(Claimed, Access)) fail(F.getName() + ": `" + printed(*Claimed) + "` does not dominate the access it is said to clobber");
      else {
        Kind.Weaker++;
        if (ListWeaker) errs() << F.getName() << ":" << *Access->getMemoryInst() << "\n  LLVM: " << *Llvm << "\n  listing: " << *Claimed << "\n";
      }
    }
    A.Functions.clear(F, F.getName());
  }
  Theirs.expectEnd();
  for (auto [Name, All, Stronger, Weaker] : Kinds)
    outs() << format("%s=%zu stronger_%s=%zu weaker_%s=%zu\n", Name, All, Name, Stronger, Name, Weaker);
  return 0;
}

/// Makes the program test every claim as it runs: no byte that a load or store touches may have
/// been written since the claimed clobber last finished in this call.
class Shadow {
  Module &M;
  IRBuilder<> B{M.getContext()};
  Type *Word = B.getInt64Ty();
  Constant *Clock = M.getOrInsertGlobal("shadow_clock", Word);
  FunctionCallee Write = M.getOrInsertFunction("shadow_write", B.getVoidTy(), B.getPtrTy(), Word);
  FunctionCallee Forget = M.getOrInsertFunction("shadow_forget", B.getVoidTy(), B.getPtrTy(), Word);
  FunctionCallee Check = M.getOrInsertFunction("shadow_check", B.getVoidTy(), B.getPtrTy(), Word, Word, B.getPtrTy());

  Value *sizeOf(Type *T) { return B.CreateTypeSize(Word, M.getDataLayout().getTypeStoreSize(T)); }
  Value *plain(Value *Pointer) { return B.CreateAddrSpaceCast(Pointer, B.getPtrTy()); }
  void stamp(Value *Slot) { B.CreateStore(B.CreateLoad(Word, Clock), Slot); }

  void recordWrite(Instruction &I) {
    B.SetInsertPoint(&I);
    if (auto *S = dyn_cast<StoreInst>(&I)) B.CreateCall(Write, {plain(S->getPointerOperand()), sizeOf(S->getValueOperand()->getType())});
    if (auto *R = dyn_cast<AtomicRMWInst>(&I)) B.CreateCall(Write, {plain(R->getPointerOperand()), sizeOf(R->getType())});
    if (auto *C = dyn_cast<MemIntrinsic>(&I)) B.CreateCall(Write, {plain(C->getRawDest()), B.CreateZExt(C->getLength(), Word)});
    if (auto *X = dyn_cast<AtomicCmpXchgInst>(&I)) {
      B.SetInsertPoint(I.getNextNode());
      Value *Size = B.CreateSelect(B.CreateExtractValue(X, 1), sizeOf(X->getNewValOperand()->getType()), B.getInt64(0));
      B.CreateCall(Write, {plain(X->getPointerOperand()), Size});
    }
    if (auto *Slot = dyn_cast<AllocaInst>(&I)) {
      B.SetInsertPoint(I.getNextNode());
      Value *Size = B.CreateTypeSize(Word, M.getDataLayout().getTypeAllocSize(Slot->getAllocatedType()));
      B.CreateCall(Forget, {plain(Slot), B.CreateMul(Size, B.CreateZExtOrTrunc(Slot->getArraySize(), Word))});
    }
  }

  /// Stores the clock into `Slot` wherever `Access` has just finished.
  void stampAfter(MemoryAccess *Access, Value *Slot) {
    auto *Def = dyn_cast<MemoryDef>(Access);
    if (!Def) return B.SetInsertPoint(Access->getBlock()->getFirstInsertionPt()), stamp(Slot);
    Instruction *I = Def->getMemoryInst();
    if (!I) return;
    if (!I->isTerminator()) return B.SetInsertPoint(I->getNextNode()), stamp(Slot);
    for (BasicBlock *Next : successors(I)) {
      PHINode *CameFromIt = PHINode::Create(B.getInt1Ty(), 2, "", Next->begin());
      for (BasicBlock *From : predecessors(Next)) CameFromIt->addIncoming(B.getInt1(From == I->getParent()), From);
      B.SetInsertPoint(Next->getFirstInsertionPt());
      B.CreateStore(B.CreateSelect(CameFromIt, B.CreateLoad(Word, Clock), B.CreateLoad(Word, Slot)), Slot);
    }
  }

public:
  explicit Shadow(Module &M) : M(M) {}

  void instrument(Function &F, const Claims &Found) {
    SmallVector<Instruction *> Original(make_pointer_range(instructions(F)));
    DenseMap<Instruction *, size_t> Position;
    for (auto [Index, I] : enumerate(Original)) Position[I] = Index + 1;
    MapVector<MemoryAccess *, Value *> Finished;
    // A second return from setjmp takes an edge that the flow graph does not have.
    if (!F.callsFunctionThatReturnsTwice())
      for (auto [Access, Claimed] : Found) {
        Instruction *I = Access->getMemoryInst();
        if (!isa<LoadInst, StoreInst>(I) || I->hasMetadata(LLVMContext::MD_invariant_load) ||
            I->hasMetadata(LLVMContext::MD_invariant_group))
          continue;
        Value *&Slot = Finished[Claimed];
        if (!Slot) B.SetInsertPoint(F.getEntryBlock().begin()), stamp(Slot = B.CreateAlloca(Word));
        B.SetInsertPoint(I);
        std::string Name = (F.getName() + ", instruction " + Twine(Position[I])).str();
        B.CreateCall(Check, {plain(getLoadStorePointerOperand(I)), sizeOf(getLoadStoreType(I)), B.CreateLoad(Word, Slot), B.CreateGlobalString(Name)});
      }
    for (Instruction *I : Original) recordWrite(*I);
    for (auto [Claimed, Slot] : Finished) stampAfter(Claimed, Slot);
  }
};

static int shadow(Module &M) {
  Analyses A;
  Listing Theirs;
  std::vector<std::pair<Function *, Claims>> All;
  for (Function &F : M)
    if (!F.isDeclaration()) All.push_back({&F, Theirs.read(F, A.memorySSA(F))});
  Theirs.expectEnd();
  Shadow Instrumenter(M);
  for (auto &[F, Found] : All) Instrumenter.instrument(*F, Found);
  StripDebugInfo(M);
  outs() << M;
  return 0;
}

int main(int Count, char **Arguments) {
  cl::ParseCommandLineOptions(Count, Arguments);
  LLVMContext Context;
  SMDiagnostic Error;
  std::unique_ptr<Module> M;
  double Parse = 0;
  timed(Parse, [&] { M = parseIRFile(ModulePath, Error, Context); });
  if (!M) return Error.print("referee", errs()), 2;
  if (Mode == "time") return timePhases(*M, Parse);
  if (Mode == "edits") return timeEdits(*M);
  if (Mode == "compare") return compare(*M);
  if (Mode == "shadow") return shadow(*M);
  fail("unknown mode " + Mode);
}
