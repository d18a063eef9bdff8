#include "options/options.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "base/text.h"

namespace cudacheck {
namespace {

using testing::HasSubstr;

std::string ErrorOf(std::string_view text) {
  return std::string(ParseOptions(text).status().message());
}

TEST(Options, LaterSettingsWin) {
  const auto options =
      ParseOptions(":device=gpu: exitcode = 7 :device=CPU::detect_leaks=no:color=1");
  ASSERT_TRUE(options.ok()) << options.status();
  EXPECT_EQ(options->device, DeviceChoice::kCpu);
  EXPECT_EQ(options->exitcode, 7);
  EXPECT_FALSE(options->detect_leaks);
  EXPECT_EQ(options->color, ColorChoice::kAlways);
}

TEST(Options, ErrorsNameTheNearestValidOne) {
  EXPECT_THAT(ErrorOf("devcie=cpu"), HasSubstr("did you mean 'device'"));
  EXPECT_THAT(ErrorOf("leaks=0"), HasSubstr("did you mean 'detect_leaks'"));
  EXPECT_THAT(ErrorOf("device=gpus"), HasSubstr("did you mean 'gpu'"));
  EXPECT_THAT(ErrorOf("exitcode=256"), HasSubstr("from 0 to 255"));
  EXPECT_THAT(ErrorOf("devices=0"), HasSubstr("from 1 to 16"));
  EXPECT_THAT(ErrorOf("exitcode=-1"), HasSubstr("from 0 to 255"));
  EXPECT_THAT(ErrorOf("device=cpu,advice=1"), HasSubstr("colons separate"));
  EXPECT_THAT(ErrorOf("json=12:30.jsonl"), HasSubstr("in quotes"));
  EXPECT_THAT(ErrorOf("json='open"), HasSubstr("not closed"));
  EXPECT_THAT(ErrorOf("json=%qHOME"), HasSubstr("%q{NAME}"));
  EXPECT_THAT(ErrorOf("json=%q{NOT_SET}%qHOME"), HasSubstr("%q{NAME}"));
  EXPECT_EQ(ErrorOf("json=%q{NOT_SET}"), "");
  EXPECT_THAT(ErrorOf("timeout=5"), HasSubstr("of the cudacheck command"));
}

TEST(Options, QuotesHoldColons) {
  EXPECT_EQ(ParseOptions("json='it''s 12:30':exitcode=2")->json, "it's 12:30");
}

TEST(Options, SplittingUndoesJoining) {
  constexpr std::string_view kLetters = "a :='\"%";
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::vector<Setting> settings = {{"json"}, {"log_path"}};
    for (Setting& setting : settings) {
      while (random() % 5 != 0) setting.value += kLetters[random() % kLetters.size()];
    }
    EXPECT_EQ(SplitSettings(JoinSettings(settings)).value(), settings) << JoinSettings(settings);
  }
}

TEST(Options, PathsExpand) {
  setenv("SOME_RANK", "3", 1);
  EXPECT_EQ(ExpandPath("%p-%q{SOME_RANK}-%%p-5%").value(), std::to_string(getpid()) + "-3-%p-5%");
  EXPECT_THAT(std::string(ExpandPath("%q{NOT_SET}").status().message()), HasSubstr("NOT_SET"));
}

TEST(Options, FilterChoosesPrograms) {
  const Options options = ParseOptions("programs=scan*, /opt/*:skip_programs=*_ref").value();
  EXPECT_TRUE(ChecksProgram(options, "/home/a/scan2"));
  EXPECT_TRUE(ChecksProgram(options, "/opt/x/y"));
  EXPECT_FALSE(ChecksProgram(options, "/home/a/scan_ref"));
  EXPECT_FALSE(ChecksProgram(options, "/home/scan/other"));

  const Options typed = ParseOptions("programs=./app,../bin/tool,./ref*").value();
  EXPECT_TRUE(ChecksProgram(typed, "/home/a/app"));
  EXPECT_TRUE(ChecksProgram(typed, "/home/bin/tool"));
  EXPECT_FALSE(ChecksProgram(typed, "/home/sbin/tool"));
  EXPECT_FALSE(ChecksProgram(typed, "/home/reference/other"));
}

TEST(Options, AllAreInTheManual) {
  std::string page;
  std::getline(std::ifstream(OPTIONS_PAGE), page, '\0');
  for (const Option& option : AllOptions()) {
    if (option.scope == OptionScope::kInternal) continue;
    const std::string key(option.key);
    const std::string value =
        option.DefaultValue().empty() ? "" : "`" + option.DefaultValue() + "` ";
    EXPECT_NE(page.find("| `" + key + "` | " + value + "|"), page.npos) << key;
  }
}

TEST(Text, PatternsKnowOnlyTheStar) {
  EXPECT_TRUE(Matches("a*b*c", "abbc"));
  EXPECT_TRUE(Matches("operator[]*", "operator[](int)"));
  EXPECT_FALSE(Matches("ab*ba", "aba"));
  EXPECT_FALSE(Matches("scan", "scan2"));
}

TEST(Text, PrintableKeepsLettersAndDropsControls) {
  EXPECT_EQ(Printable("größe\t字"), "größe\t字");
  EXPECT_EQ(Printable("\x1b[\xc2\x9b\xed\xa0\x80"), "\uFFFD[\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD");
  EXPECT_EQ(Printable("äöü", 3), "äö...");
}

}  // namespace
}  // namespace cudacheck
