// A nest's sets and maps as text, with the source's names in place of p0 and A0.
#pragma once

#include "daemon/compiler/lift/site.h"
#include "daemon/compiler/nest/nest.h"

namespace perch::compiler::jscop {

class Notation {
public:
  Notation(const Nest& nest, const Site& site);

  const std::string& parameter(unsigned index) const { return parameters_[index]; }
  const std::string& array(unsigned index) const { return arrays_[index]; }

  /// Each lists all the nest's parameters, so that an edit may use any.
  std::string write(const isl::set& set) const;
  std::string write(const isl::map& map) const;

  /// { S0[i] -> A1[i] } gives "[n] -> { S0[i0] -> weights[i0] }".
  isl::map named_elements(const Access& access) const;

  /// A function of the parameters, as C: "2 * n".
  std::string write_size(const isl::pw_aff& size) const;

  /// Safe on any text. The result has the nest's own parameters.
  Result<isl::set> read_set(const std::string& text) const;
  Result<isl::map> read_map(const std::string& text) const;

private:
  isl::set outward(const isl::set& set) const;
  Result<isl::set> inward(const isl::set& set) const;

  const Nest& nest_;
  std::vector<std::string> parameters_;
  std::vector<std::string> arrays_;
  isl::space inner_; // [p0, p1]
  isl::space outer_; // [n, m]
};

} // namespace perch::compiler::jscop
