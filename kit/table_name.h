#pragma once

namespace perch::kit {

/// The symbol under which each of the kit's programs exports its orc::SymbolTable.
inline constexpr const char* table_name = "perch_kit_table";

} // namespace perch::kit
