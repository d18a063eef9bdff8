// Uses arrays, textures and surfaces as the seeds say, and prints the results.
// usage: textures [-v] arrays|mipmaps|resources
//        textures [-v] fetches|surfaces|copies FIRST LAST
#include "common.h"

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::vector<std::string> words(argv + 1, argv + argc);
  verbose = !words.empty() && words[0] == "-v";
  if (verbose) words.erase(words.begin());
  const std::string part = words.empty() ? "" : words[0];
  std::printf("== %s\n", part.c_str());
  if (RunScenario(part)) return 0;
  void (*const run)(unsigned) = part == "fetches"    ? RunFetches
                                : part == "surfaces" ? RunSurfaces
                                : part == "copies"   ? RunCopies
                                                     : nullptr;
  if (run == nullptr || words.size() != 3) return 2;
  for (unsigned seed = std::stoul(words[1]); seed <= std::stoul(words[2]); ++seed) run(seed);
}
