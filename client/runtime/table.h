#pragma once

#include "proto/abi.h"

namespace perch {

/// What artifacts call.
extern const abi::Runtime runtime_table;

} // namespace perch
