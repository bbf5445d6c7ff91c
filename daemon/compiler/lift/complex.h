#pragma once

namespace perch::compiler {

class Lifter;

/// Writes out the statements' calls for complex products and quotients, so that the GPU and the vectoriser
/// can run them. C fixes the product's bits. Libraries differ in the quotient's, so the guard asks the host's
/// for a few, and passes only if it divides as this code does.
void expand_complex_calls(Lifter& lifter);

} // namespace perch::compiler
