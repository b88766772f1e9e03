// The only file that knows CLI11. It takes text from it and nothing else, since CLI11 reads 010 as
// 8, wraps -1 into an unsigned number, and lets a list flag swallow the operands after it.

#include "sdk/support/command_line/flags.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace st5800::detail {
namespace {

bool is_operand(const Flag& flag) { return !flag.name.starts_with('-'); }
bool is_switch(const Flag& flag) { return !is_operand(flag) && flag.form.empty(); }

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

void declare(CLI::App& app, const Flag& flag, const std::string& group) {
  const bool required = flag.occurs == Occurs::once || flag.occurs == Occurs::at_least_once;
  const bool repeats = flag.occurs == Occurs::any_number || flag.occurs == Occurs::at_least_once;
  std::string help = flag.help;
  if (repeats && !is_operand(flag)) help += "; may be repeated";
  if (!flag.variable.empty()) help += " (or " + flag.variable + ')';

  CLI::Option* option =
      is_switch(flag) ? app.add_flag(flag.spelling) : app.add_option(flag.spelling);
  option->description(help)->group(group)->type_name(flag.form)->required(required);
  if (!repeats) return;
  option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (is_operand(flag)) option->expected(1, -1)->allow_extra_args();
}

void fill(Flag& flag, const std::vector<const CLI::App*>& apps) {
  for (const CLI::App* app : apps) {
    const CLI::Option& option = *app->get_option(flag.name);
    if (is_switch(flag) && option.count() > 0 && !option.as<bool>()) continue;  // `--all=false`
    flag.values.insert(flag.values.end(), option.results().begin(), option.results().end());
  }
  const char* const value = std::getenv(flag.variable.c_str());
  if (flag.given() || value == nullptr || *value == '\0') return;
  flag.name = flag.variable;
  flag.values = {value};
}

}  // namespace

class CommandLineParser {
 public:
  CommandLineParser(FlagSet& program, const std::vector<FlagSet*>& commands) : program_{program} {
    root_.name(program.name_)->formatter(std::make_shared<Formatter>())->group("Commands");
    root_.set_help_flag("-h,--help", "Print this help");
    root_.set_version_flag("--version", program.name_ + " " ST5800_VERSION, "Print the version");
    describe(root_, program);
    for (FlagSet* command : commands) add(*command);
  }

  CommandLine parse(std::vector<std::string> words) try {
    std::ranges::reverse(words);  // CLI11 takes them from the back.
    root_.parse(words);
    refuse_leftovers();
    for (Flag& flag : program_.flags_) {
      fill(flag, program_.shares_flags_ ? chosen() : std::vector<const CLI::App*>{&root_});
      if (program_.shares_flags_ || command() == nullptr || !flag.given()) continue;
      refuse_usage(flag.name + " stands before the command; put the command first");
    }
    if (command() == nullptr) return {};
    for (Flag& flag : command()->flags_) fill(flag, {chosen().back()});
    return {.command = command()};
  } catch (const CLI::CallForHelp&) {
    return {.reply = root_.help()};
  } catch (const CLI::CallForVersion& version) {
    return {.reply = std::string{version.what()} + '\n'};
  } catch (const CLI::ParseError& error) {
    refuse_leftovers();
    refuse_usage(error.what());
  }

 private:
  static void describe(CLI::App& app, const FlagSet& command) {
    app.description(command.summary_)->allow_extras()->require_subcommand(0, 1);
    for (const Flag& flag : command.flags_) declare(app, flag, "Options");
    std::string footer = "Examples:";
    for (const std::string& example : command.examples_) footer += "\n  " + example;
    app.footer(command.epilogue_.empty() ? footer : footer + "\n\n" + command.epilogue_);
  }

  void add(FlagSet& command) {
    const std::string& name = command.name_;
    const std::size_t blank = name.find(' ');
    CLI::App* parent =
        blank == std::string::npos ? &root_ : root_.get_subcommand(name.substr(0, blank));
    CLI::App* app = parent->add_subcommand(name.substr(blank + 1));
    describe(*app, command);
    commands_[app] = &command;
    if (!program_.shares_flags_) return;
    for (const Flag& flag : program_.flags_) declare(*app, flag, "Global options");
  }

  /// The program, the command given, and any command of that.
  std::vector<const CLI::App*> chosen() const {
    std::vector<const CLI::App*> path{&root_};
    while (!path.back()->get_subcommands().empty()) {
      path.push_back(path.back()->get_subcommands().front());
    }
    return path;
  }

  FlagSet* command() const { return chosen().size() > 1 ? commands_.at(chosen().back()) : nullptr; }

  void refuse_leftovers() const {
    const bool wants_command = !chosen().back()->get_subcommands(nullptr).empty();
    for (const CLI::App* app : chosen()) {
      for (const std::string& word : app->remaining()) {
        if (word == "--") continue;
        if (word.size() > 1 && word.starts_with('-')) refuse_usage("there is no flag " + word);
        if (wants_command) refuse_usage("there is no command '" + word + "'");
        refuse_usage("'" + word + "' is one argument too many; put quotes around text with blanks");
      }
    }
  }

  [[noreturn]] void refuse_usage(const std::string& cause) const {
    refuse("{} (see '{}{} --help')", cause, program_.name_,
           command() != nullptr ? ' ' + command()->name_ : "");
  }

  FlagSet& program_;
  CLI::App root_;
  std::map<const CLI::App*, FlagSet*> commands_;
};

CommandLine parse_command_line(std::vector<std::string> words, FlagSet& program,
                               const std::vector<FlagSet*>& commands) {
  return CommandLineParser{program, commands}.parse(std::move(words));
}

}  // namespace st5800::detail
