// What makes a launch invalid. None of it depends on the machine, or on the route that the launch would take.
#pragma once

#include "perch/kernels.h"
#include "proto/device_module.h"

namespace perch::kernels {

using Launch = perch_launch_options;

inline std::span<const perch_argument> arguments_of(const Launch& launch) {
  return {launch.arguments, launch.argument_count};
}

/// Each argument that is an array, and then each further array.
void for_each_array(const Launch& launch, const auto& visit) {
  for (const std::span<const perch_argument> list :
       {arguments_of(launch), {launch.arrays, launch.array_count}})
    for (const perch_argument& argument : list)
      if (argument.kind != PERCH_VALUE)
        visit(argument);
}

/// The limits of every kernel.
Result<> check_launch(const Launch& launch);

/// Those of one kernel, for a launch that passed the first check.
Result<> check_launch(const Launch& launch, const DeviceKernel& kernel);

} // namespace perch::kernels
