#include "cli/bench/built_in.h"

namespace perch::cli {
namespace {

constexpr std::size_t module_bytes = 30'000;

constexpr const char* nests = R"(target triple = "x86_64-pc-linux-gnu"

define void @scale(i64 %n, ptr %to, ptr %from) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %loop, label %done
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %source = getelementptr inbounds double, ptr %from, i64 %i
  %value = load double, ptr %source
  %doubled = fmul double %value, 2.0
  %target = getelementptr inbounds double, ptr %to, i64 %i
  store double %doubled, ptr %target
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @multiply(ptr noalias %c, ptr noalias %a, ptr noalias %b) {
entry:
  br label %rows
rows:
  %i = phi i64 [ 0, %entry ], [ %i.next, %rows.end ]
  br label %columns
columns:
  %j = phi i64 [ 0, %rows ], [ %j.next, %columns.end ]
  br label %terms
terms:
  %k = phi i64 [ 0, %columns ], [ %k.next, %terms ]
  %a.at = getelementptr inbounds [512 x double], ptr %a, i64 %i, i64 %k
  %b.at = getelementptr inbounds [512 x double], ptr %b, i64 %k, i64 %j
  %c.at = getelementptr inbounds [512 x double], ptr %c, i64 %i, i64 %j
  %a.value = load double, ptr %a.at
  %b.value = load double, ptr %b.at
  %c.value = load double, ptr %c.at
  %product = fmul double %a.value, %b.value
  %sum = fadd double %c.value, %product
  store double %sum, ptr %c.at
  %k.next = add nsw i64 %k, 1
  %k.more = icmp slt i64 %k.next, 512
  br i1 %k.more, label %terms, label %columns.end
columns.end:
  %j.next = add nsw i64 %j, 1
  %j.more = icmp slt i64 %j.next, 512
  br i1 %j.more, label %columns, label %rows.end
rows.end:
  %i.next = add nsw i64 %i, 1
  %i.more = icmp slt i64 %i.next, 512
  br i1 %i.more, label %rows, label %done
done:
  ret void
}
)";

/// A polynomial by Horner's rule.
std::string small_function(int number) {
  constexpr int degree = 12;
  std::string text = "\ndefine double @polynomial" + std::to_string(number) + "(double %sum0) {\n";
  for (int i = 1; i <= degree; ++i) {
    const std::string step = std::to_string(i);
    text += "  %product" + step + " = fmul double %sum" + std::to_string(i - 1) + ", %sum0\n";
    text += "  %sum" + step + " = fadd double %product" + step + ", " + std::to_string(number + i) + ".0\n";
  }
  return text + "  ret double %sum" + std::to_string(degree) + "\n}\n";
}

} // namespace

std::string built_in_module() {
  std::string text = nests;
  for (int number = 0; text.size() < module_bytes; ++number)
    text += small_function(number);
  return text;
}

} // namespace perch::cli
