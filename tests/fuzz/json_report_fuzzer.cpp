#include "report/json_lines.h"
#include "tests/fuzz/fuzz.h"

using namespace cudacheck::report;

void Fuzz(std::string_view input) {
  ParseJsonLines(input);
}
