#include <cstdio>
#include "tinyxml2.h"

using namespace tinyxml2;

int main() {
  XMLDocument built;
  XMLNode *root = built.InsertEndChild(built.NewElement("shelves"));
  for (int i = 0; i < 300; i++) {
    XMLElement *shelf = root->ToElement()->InsertNewChildElement("shelf");
    shelf->InsertNewComment("sorted by title");
    for (int j = 0; j < 10; j++) {
      XMLElement *book = shelf->InsertNewChildElement("book");
      book->SetAttribute("title", j % 3 ? "Loads & <stores>" : "A long walk");
      book->SetAttribute("pages", i * j % 997);
      book->SetText("It was a dark and \"stormy\" night, and nothing aliased.");
    }
  }
  for (int round = 0; round < 4; round++) {
    XMLPrinter printer(nullptr, round % 2);
    built.Print(&printer);
    XMLDocument parsed, copy;
    if (parsed.Parse(printer.CStr()) != XML_SUCCESS) return 1;
    parsed.DeepCopy(&copy);
    long pages = 0;
    for (auto *shelf = copy.RootElement()->FirstChildElement(); shelf; shelf = shelf->NextSiblingElement())
      for (auto *book = shelf->FirstChildElement("book"); book; book = book->NextSiblingElement("book"))
        pages += book->IntAttribute("pages") + book->GetText()[round];
    std::printf("%d %ld\n", printer.CStrSize(), pages);
  }
}
