// What a process asks of perchd about specialisations. Each request has a thread of its own, and no call
// waits.
#pragma once

#include "client/tuning/family.h"

namespace perch {

/// The family adopts the variant when it comes.
void ask_for_specialisation(Family& family, SizeClass size_class, const Parameters& parameters);

/// For a variant whose trial has ended.
void report_trial(Family& family, const Variant& variant);

} // namespace perch
