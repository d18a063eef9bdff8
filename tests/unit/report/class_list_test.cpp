#include "report/formats/class_list.h"

#include <gmock/gmock.h>

#include "absl/strings/str_join.h"
#include "report/formats/line_hash.h"

namespace cudacheck::report {
namespace {

std::string Absent(std::string_view list, const std::vector<std::string>& runs) {
  const absl::StatusOr<Attendance> attendance = TakeAttendance(list, runs);
  return attendance.ok() ? absl::StrJoin(attendance->absent, "|")
                         : "refused: " + std::string(attendance.status().message());
}

TEST(ClassList, MeansTheSameHoweverItIsSaved) {
  for (const char* list :
       {"bo\nada\ncy",
        "\xEF\xBB\xBF"
        "bo \r\n\r\nADA\r\ncy\r\nbo\r\n",
        "Login\rbo\rada\rcy\r", "bo,\n-,-\nada,\ncy,\n,\nTotal,3\n",
        "sep=;\nCUDA 101, autumn\n\nName;SIS Login ID\n\"Li; \"\"Bo\"\"\";bo\nKing, "
        "Ada;ada\nCy;cy\n",
        "Student,Login,Note\n    Points Possible,,\nBo,bo,\"two\nlines\"\nAda "
        "K,ada,caf\xE9\nCy,cy\n",
        "Bo\tbo\nAda K\tada\nCy\tcy\n"}) {
    EXPECT_EQ(Absent(list, {"results/ada.jsonl"}), "bo|cy") << list;
  }
}

TEST(ClassList, KnowsTheWaysToWriteAStudent) {
  EXPECT_EQ(Absent("a@x.edu,A\nbo@student.edu,B", {"a/run.jsonl"}), "bo@student.edu");
  EXPECT_EQ(Absent("ID\n123\n124", {"00123.jsonl"}), "124");
  EXPECT_EQ(Absent("Li, Bo\nO\u2019Neill,  Ada", {"O'Neill, Ada.jsonl"}), "Li, Bo");
  EXPECT_EQ(Absent("Name,Login\nAda,ada\nNew Comer,", {"ada.jsonl"}), "New Comer");
  EXPECT_THAT(TakeAttendance("ada", {"ada.jsonl", "x.jsonl"})->unlisted,
              testing::ElementsAre("x.jsonl"));
}

TEST(ClassList, IsRefusedRatherThanMisread) {
  using testing::HasSubstr;
  EXPECT_THAT(Absent("bo\ncy", {"ada.jsonl"}), HasSubstr("names none of the runs"));
  EXPECT_THAT(Absent("ada\n\"bo\ncy", {"ada.jsonl"}), HasSubstr("not closed"));
  EXPECT_THAT(Absent("ada\nZo\xEB", {"ada.jsonl"}), HasSubstr("CSV UTF-8"));
  EXPECT_THAT(Absent("\xFF\xFE"
                     "a",
                     {"ada.jsonl"}),
              HasSubstr("UTF-16"));
}

// The values are those that GitHub's upload action gives.
TEST(LineHashes, AreGitHubs) {
  EXPECT_THAT(LineHashes(""), testing::ElementsAre("c129715d7a2bc9a3:1"));
  EXPECT_THAT(LineHashes("a\r\nb\rc\n\td"),
              testing::ElementsAre("271789c17abda88f:1", "54703d4cd895b18:1", "180aee12dab6264:1",
                                   "a23a3dc5e078b07b:1"));
  EXPECT_THAT(LineHashes(std::string(200, '\n'))[1], testing::EndsWith(":2"));
  EXPECT_NE(LineHashes("\"\\\u00E4"), LineHashes("\"\\\u00F6"));
}

}  // namespace
}  // namespace cudacheck::report
