#include "cli/python.h"

#include <fstream>

#include "absl/strings/match.h"
#include "elf/loaded_modules.h"
#include "options/python_settings.h"

namespace cudacheck::cli {

std::vector<std::string> WithInterpreter(std::vector<std::string> command) {
  const std::string script = command.front();
  if (!absl::EndsWithIgnoreCase(script, ".py")) return command;
  std::string first_line;
  std::getline(std::ifstream(FindProgram(script)), first_line);
  if (!first_line.starts_with("#!") || first_line.ends_with('\r'))
    command.insert(command.begin(), "python3");
  return command;
}

Environment PythonEnvironment(const Options& options, const Scratch& scratch) {
  Environment environment;
  if (options.line_info) environment[kLineInfoVariable] = ExecutablePath();
  if (!options.pools)
    environment[kNoPoolsVariable] = environment["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1";
  if (environment.empty() && !options.skip_unsupported) return environment;
  // It comes first, since Python runs only one such file.
  const std::string folder = scratch.Library("cudacheck/python/sitecustomize.py").parent_path();
  const std::string others = EnvironmentVariable("PYTHONPATH");
  environment["PYTHONPATH"] = others.empty() ? folder : folder + ":" + others;
  return environment;
}

}  // namespace cudacheck::cli
