// An artifact that is loaded from bytes has no daemon to ask or to tell. These take the place of desk.cpp and
// renewal.cpp, which would bring SQLite and the courier with them.
#include "client/fetch/desk.h"
#include "client/tuning/renewal.h"

namespace perch {

bool hand_in(Job /*job*/) { // NOLINT(performance-unnecessary-value-param)
  return false;
}

void note_release() {}

Absence::Absence() noexcept : left_(nullptr) {}
Absence::~Absence() {
  left_ = nullptr;
}

void ask_for_specialisation(Family& /*family*/, SizeClass /*size_class*/, const Parameters& /*parameters*/) {}

void report_trial(Family& /*family*/, const Variant& /*variant*/) {}

} // namespace perch
