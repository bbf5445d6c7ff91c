// Keeps the source's names out of a region's compile, so that its result suits the same nest anywhere.
#pragma once

#include "daemon/compiler/lift/site.h"
#include "daemon/compiler/reuse/codec.h"

namespace perch::compiler {

class Names {
public:
  /// All that the stages may know of a site: its code, which is moved, the lengths of its lists, and a
  /// placeholder for each name. It is all added to `key`.
  Site anonymous(Site& site, Writer& key);

  /// Puts the names in the place of their placeholders.
  std::string restore(std::string text) const;

private:
  std::string placeholder(const std::string& name);

  std::vector<std::string> names_;
};

} // namespace perch::compiler
