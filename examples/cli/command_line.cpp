// The only file that knows CLI11. It takes text from it and nothing else, since CLI11 reads 010 as
// 8, wraps -1 into an unsigned number, and lets a list flag swallow the operands after it.

#include "examples/cli/command_line.hpp"

#include "examples/cli/output/console.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace st5800::cli {
namespace {

bool is_flag(const Parameter& parameter) { return parameter.name.starts_with('-'); }

bool has_commands(const CLI::App& app) { return !app.get_subcommands(nullptr).empty(); }

/// Leaves out CLI11's notes on how each value is parsed.
class Formatter final : public CLI::Formatter {
 public:
  Formatter() {
    column_width(28);
    label("Positionals", "Arguments");
    label("SUBCOMMAND", "COMMAND");
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_name().empty() ? "" : ' ' + option->get_type_name();
  }
};

void declare(CLI::App& app, const Parameter& parameter, const std::string& group) {
  const std::string names =
      parameter.alias.empty() ? parameter.name : parameter.alias + ',' + parameter.name;
  std::string help = parameter.help;
  if (is_flag(parameter) && parameter.repeats) help += "; may be repeated";
  if (!parameter.variable.empty()) help += " (or " + parameter.variable + ')';

  const bool is_switch = is_flag(parameter) && parameter.value.empty();
  CLI::Option* option = is_switch ? app.add_flag(names) : app.add_option(names);
  option->description(help)->group(group)->type_name(parameter.value)->required(parameter.required);
  if (!parameter.repeats) return;
  option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (!is_flag(parameter)) option->expected(1, -1)->allow_extra_args();
}

void declare(CLI::App& app, const Command& command) {
  app.description(command.summary)->allow_extras()->require_subcommand(0, 1);
  for (const Parameter& parameter : command.parameters) declare(app, parameter, "Options");
  std::string examples = "Examples:";
  for (const std::string& example : command.examples) examples += "\n  " + example;
  app.footer(examples);
}

void collect(const CLI::App& app, const Command& command, Arguments& arguments) {
  for (const Parameter& parameter : command.parameters) {
    const CLI::Option* option = app.get_option(parameter.name);
    if (option->count() > 0) arguments.set(parameter.name, {parameter.name, option->results()});
    if (arguments.has(parameter.name) || parameter.variable.empty()) continue;
    const char* const value = std::getenv(parameter.variable.c_str());
    if (value != nullptr && *value != '\0') {
      arguments.set(parameter.name, {parameter.variable, {value}});
    }
  }
}

class Parser {
 public:
  Parser(const Command& tool, std::span<const Command> commands) : tool_{tool} {
    root_.name(tool.name)->formatter(std::make_shared<Formatter>())->group("Commands");
    root_.set_help_flag("-h,--help", "Print this help");
    root_.set_version_flag("--version", tool.name + " " ST5800_VERSION, "Print the version");
    declare(root_, tool);
    commands_[&root_] = &tool;
    for (const Command& command : commands) add(command);
  }

  Exit run(std::vector<std::string> words) {
    std::ranges::reverse(words);  // CLI11 takes them from the back.
    try {
      root_.parse(words);
    } catch (const CLI::CallForHelp&) {
      print(root_.help());
      return Exit::done;
    } catch (const CLI::CallForVersion& version) {
      print(std::string{version.what()} + '\n');
      return Exit::done;
    } catch (const CLI::ParseError& error) {
      refuse_leftovers();
      refuse_usage(error.what());
    }
    refuse_leftovers();
    if (chosen().size() == 1) refuse_usage("give a command");

    Arguments arguments;
    for (const CLI::App* app : chosen()) collect(*app, tool_, arguments);
    const Command& command = *commands_.at(chosen().back());
    collect(*chosen().back(), command, arguments);
    return command.run(arguments);
  }

 private:
  void add(const Command& command) {
    const std::size_t blank = command.name.find(' ');
    CLI::App* app = blank == std::string::npos
                        ? root_.add_subcommand(command.name)
                        : root_.get_subcommand(command.name.substr(0, blank))
                              ->add_subcommand(command.name.substr(blank + 1));
    declare(*app, command);
    for (const Parameter& flag : tool_.parameters) declare(*app, flag, "Global options");
    commands_[app] = &command;
  }

  /// The tool, the command given, and any command of that.
  std::vector<const CLI::App*> chosen() const {
    std::vector<const CLI::App*> path{&root_};
    while (!path.back()->get_subcommands().empty()) {
      path.push_back(path.back()->get_subcommands().front());
    }
    return path;
  }

  void refuse_leftovers() const {
    for (const CLI::App* app : chosen()) {
      for (const std::string& word : app->remaining()) {
        if (word == "--") continue;
        if (word.size() > 1 && word.starts_with('-')) refuse_usage("there is no flag " + word);
        if (has_commands(*chosen().back())) refuse_usage("there is no command '" + word + "'");
        refuse_usage("'" + word + "' is one argument too many; put quotes around text with blanks");
      }
    }
  }

  [[noreturn]] void refuse_usage(const std::string& cause) const {
    const std::string command =
        chosen().size() > 1 ? ' ' + commands_.at(chosen().back())->name : "";
    refuse("{} (see '{}{} --help')", cause, tool_.name, command);
  }

  const Command& tool_;
  CLI::App root_;
  std::map<const CLI::App*, const Command*> commands_;
};

}  // namespace

Exit dispatch(const Command& tool, std::span<const Command> commands,
              std::vector<std::string> words) {
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  return Parser{tool, commands}.run(std::move(words));
}

}  // namespace st5800::cli
