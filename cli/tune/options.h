// The command line of `perch tune`. It is a template, so that only main.cpp pays for CLI11.
#pragma once

#include "cli/tune/tune.h"

namespace perch::cli {

struct TuneOptions {
  TuneRequest request;
  bool list = false;
  std::optional<std::string> forget;

  void add_to(auto& command) {
    command.prefix_command(); // What follows the module is the program's.
    command.footer(
        "MODULE [ARGS...] come after the options. The program runs many times, without its output.");
    command
        .add_option("--device", request.device,
                    "The GPU and the CPU, or one: auto (default), cuda, opencl or cpu")
        ->type_name("NAME");
    command.add_option("--budget", request.budget, "Stop after this long (default: 300)")
        ->type_name("SECONDS");
    command.add_option("--variants", request.most_variants, "The most to try for each nest (default: 100)")
        ->type_name("N");
    command.add_flag("--check-fastest", request.check_fastest,
                     "Compare only the fastest variant with the original, where that is slow");
    pass_on(command, "--exact-math");
    pass_on(command, "--reassociate");
    command.add_option("--gpu-arch", request.gpu_arch, "As for perch run")->type_name("TARGET");
    pass_on(command, "--libdevice", "PATH");
    command.add_flag("--json", request.as_json, "Write JSON");
    command.add_flag("--list", list, "List the stored tunings");
    command.add_option("--forget", forget, "Remove those of one nest, or all")->type_name("NEST|all");
  }

  /// Takes the words that the parser left, and says if they make no sense.
  Result<> finish(std::vector<std::string> words);

  Result<> run() const;

private:
  void pass_on(auto& command, const std::string& flag) {
    command.add_flag_callback(flag, [this, flag] { request.flags.push_back(flag); }, "As for perch run");
  }

  void pass_on(auto& command, const std::string& flag, const char* form) {
    const auto add = [this, flag](const std::string& value) { request.flags.push_back(flag + "=" + value); };
    command.template add_option_function<std::string>(flag, add, "As for perch run")->type_name(form);
  }
};

} // namespace perch::cli
