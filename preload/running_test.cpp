#include "preload/running_test.h"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <string>

#include "elf/elf_file.h"
#include "preload/session.h"

namespace cudacheck {
namespace {

// pytest keeps this up to date, as in "test_lab.py::test_fill (call)". Child processes inherit it.
constexpr char kPytestVariable[] = "PYTEST_CURRENT_TEST";

// How testing::TestInfo begins.
struct GoogleTestInfo {
  std::string suite, name;
};

// Public methods of testing::UnitTest.
struct GoogleTest {
  void* (*instance)() = nullptr;
  const GoogleTestInfo* (*current_test_info)(void*) = nullptr;
  int (*test_to_run_count)(void*) = nullptr;  // the linker may have dropped it
};
constinit std::atomic<const GoogleTest*> google_test = nullptr;

// Both pointers change with the test: the C library never reuses a variable's text for another.
struct SeenTest {
  const GoogleTestInfo* of_google_test = nullptr;
  const char* of_pytest = nullptr;
  Address mark = 0;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local SeenTest seen_test;

std::string NameOfTest(const SeenTest& test) {
  if (test.of_google_test != nullptr)
    return test.of_google_test->suite + "." + test.of_google_test->name;
  const std::string text = test.of_pytest != nullptr ? test.of_pytest : "";
  return text.substr(0, text.rfind(" ("));
}

}  // namespace

void FindGoogleTest(const LoadedModule& module) {
  // Only the main thread is sure to call ForgetGoogleTest in time.
  if (gettid() != getpid()) return;
  const bool is_program = module.path == kExecutableLink;
  if (!is_program && !module.soname.starts_with("libgtest")) return;
  const ElfFile file(module.path, module.bias);
  const auto table = is_program ? ElfFile::SymbolTable::kFull : ElfFile::SymbolTable::kDynamic;
  // This name shows that its strings are laid out like ours.
  if (!file.Mentions(table, "_ZNK7testing7Message9GetStringB5cxx11Ev") ||
      !file.Matches(module.segments)) {
    return;
  }
  GoogleTest found;
  for (const ElfSymbol& symbol : file.Symbols(table, ElfFile::SymbolKind::kFunction)) {
    const auto take = [&]<typename Function>(std::string_view name, Function*& function) {
      if (symbol.name == name) function = reinterpret_cast<Function*>(symbol.range.begin);
    };
    take("_ZN7testing8UnitTest11GetInstanceEv", found.instance);
    take("_ZNK7testing8UnitTest17current_test_infoEv", found.current_test_info);
    take("_ZNK7testing8UnitTest17test_to_run_countEv", found.test_to_run_count);
  }
  if (found.instance != nullptr && found.current_test_info != nullptr)
    google_test = new GoogleTest(found);
}

void ForgetGoogleTest() { google_test = nullptr; }

Address MarkOfRunningTest() {
  const GoogleTest* library = google_test.load(std::memory_order_acquire);
  SeenTest now{library != nullptr ? library->current_test_info(library->instance()) : nullptr,
               std::getenv(kPytestVariable)};
  if (now.of_google_test == seen_test.of_google_test && now.of_pytest == seen_test.of_pytest)
    return seen_test.mark;
  Session& session = *Session::Prepared();
  // A report would make a process that has not used CUDA owe a summary.
  if (!session.has_spoken()) return 0;
  const std::string name = NameOfTest(now);
  if (!name.empty()) now.mark = session.stacks().InternTest(name);
  session.reporter().EnterTest(name);
  seen_test = now;
  return now.mark;
}

bool IsOnlyTest() {
  if (std::getenv(kPytestVariable) != nullptr) return false;
  const GoogleTest* library = google_test.load(std::memory_order_acquire);
  return library == nullptr || (library->test_to_run_count != nullptr &&
                                library->test_to_run_count(library->instance()) <= 1);
}

}  // namespace cudacheck
