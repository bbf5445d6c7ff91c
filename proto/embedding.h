// The contract between an object file that holds an artifact, and the runtime that it carries.
//
// Such an object needs nothing from the link, so any linker command will do. It holds, as plain data, its
// artifact and a copy of libperch-embedded.so, of which the linker keeps one. A stub of code loads the two
// when a call first has enough work. All the objects and libraries in a process share the runtime that came
// first.
#pragma once

#include "proto/abi.h"

#include <cstdint>

namespace perch::embedding {

struct Bytes {
  const char* data;
  std::uint64_t size;
};

struct Symbol {
  const char* name;
  void* address;
};

struct Module {
  const char* name;      // For logs and reports.
  Bytes artifact;        // Encoded.
  const Symbol* imports; // Ends with a null name.
};

/// The runtime's own file, whose bytes follow this.
struct Image {
  char soname[56];
  std::uint64_t size;
};

/// Never freed.
struct Loaded {
  const abi::Runtime* runtime;
  void* const* functions; // Parallels Artifact::functions.
};

/// The runtime's one export. Null means that the module's original loops must do.
using Load = const Loaded* (*)(const Module*);
inline constexpr const char* load_symbol = "perch_load_embedded";

/// The Image that Artifact::host_module declares, and leaves for its compiler to define.
inline constexpr const char* image_symbol = "perch.stub.image";

} // namespace perch::embedding
