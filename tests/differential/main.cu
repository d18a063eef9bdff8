// usage: calls SEED...|SCENARIO   Makes valid and invalid runtime calls, and prints their results.
#include <cctype>

#include "transcript.h"

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (int i = 1; i < argc; ++i) {
    std::printf("== %s\n", argv[i]);
    if (std::isdigit(argv[i][0])) {
      RunSequence(std::stoul(argv[i]));
    } else if (!RunScenario(argv[i])) {
      std::fprintf(stderr, "no scenario is named %s\n", argv[i]);
      return 2;
    }
  }
}
