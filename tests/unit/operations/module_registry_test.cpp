#include "operations/module_registry.h"

#include <gtest/gtest.h>

namespace cudacheck {
namespace {

class Registry : public testing::Test, Library {
 protected:
  // Each module has the same kernel and the same variable, as those that share a template do.
  const Registration* Load(void** handle) {
    Registration& module = registry.Module(handle);
    module.runtime = this;
    module.kernels = {{&stub, "kernel"}};
    module.variables = {{&stand_in, "variable"}};
    registry.Publish(module);
    return &module;
  }

  void* Original(std::string_view /*symbol*/) const override { return nullptr; }
  int RuntimeVersion() const override { return 0; }

  ModuleRegistry registry;
  void *first = nullptr, *second = nullptr;
  char stub = 0, stand_in = 0, kernel_handle = 0;
};

TEST_F(Registry, AnotherModuleTakesOverWhatTheyBothRegistered) {
  const Registration *one = Load(&first), *other = Load(&second);
  registry.AddKernelHandle(&kernel_handle, &stub);
  EXPECT_EQ(registry.FindKernel(&kernel_handle)->module, one);
  EXPECT_EQ(registry.Remove(&first), one);
  EXPECT_EQ(registry.FindKernel(&kernel_handle)->module, other);
  EXPECT_EQ(registry.FindVariable(&stand_in).module, other);
  registry.Remove(&second);
  EXPECT_EQ(registry.FindKernel(&stub), nullptr);
  EXPECT_EQ(registry.FindVariable(&stand_in).module, nullptr);
}

TEST_F(Registry, AModuleTakesNothingAlongThatIsAnothers) {
  const Registration* one = Load(&first);
  Load(&second);
  const KnownKernel* kernel = registry.FindKernel(&stub);
  registry.Remove(&second);
  EXPECT_EQ(registry.FindKernel(&stub), kernel);
  EXPECT_EQ(registry.FindVariable(&stand_in).module, one);
}

}  // namespace
}  // namespace cudacheck
