#include "preload/front/plain_options.h"

#include <gtest/gtest.h>

#include "options/options.h"

namespace cudacheck::front {
namespace {

TEST(PlainOptions, EveryDefaultIsPlain) {
  for (const Option& option : AllOptions()) {
    const std::string setting = std::string(option.key) + "=" + option.DefaultValue();
    EXPECT_EQ(NeedsParser(setting), option.key == "help" || !ParseOptions(setting).ok()) << setting;
  }
  EXPECT_FALSE(NeedsParser(""));
  EXPECT_FALSE(NeedsParser(":device=cpu::advice=yes:json=%q{HOME}/a=b:log_path=\"a:b\""));
}

TEST(PlainOptions, MistakesGoToTheParser) {
  for (const char* text : {"detect_leak=0", "device=cpu:json", "device=tpu", "advice=2", "advice=",
                           "exitcode=256", "exitcode=1x", "device=cpu,advice=1", "timeout=1"}) {
    EXPECT_FALSE(ParseOptions(text).ok()) << text;
    EXPECT_TRUE(NeedsParser(text)) << text;
  }
}

}  // namespace
}  // namespace cudacheck::front
