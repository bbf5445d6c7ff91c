// A command line as data. Completion scripts and man pages are made from it, and it is made from the parsers'
// own definitions, so none of them can drift.
#pragma once

#include <string>
#include <vector>

namespace perch::manual {

/// An option, or an argument if it has no names.
struct Parameter {
  std::vector<std::string> names; // "-o" and "--output". One that ends in = takes its value in the same word.
  std::string value;              // "FILE". Empty for a switch.
  std::string help;
  bool required = false;
  bool repeats = false;
};

struct Entry {
  std::string term;
  std::string text;
};

/// A part of a man page.
struct Section {
  std::string title;
  std::string text;
  std::vector<Entry> entries;
};

struct Command {
  std::string name;
  std::string summary;
  std::string details;
  std::vector<Parameter> options;
  std::vector<Parameter> arguments;
  std::vector<Command> commands;
  bool passes_on = false; // The words after the first argument are another program's.
  std::vector<Section> sections;
};

/// What a shell should offer for a value.
struct Offer {
  enum class Kind { nothing, words, files, folders };
  Kind kind = Kind::nothing;
  std::string words; // Separated by spaces.
};

/// A help text that is a plain list, as in "ptx (default), plan or jscop", gives its words.
Offer offer_for(const Parameter& parameter);

/// For the command's first argument.
Offer offer_for(const Command& command);

} // namespace perch::manual
