// The language's values as LLVM IR, and the loops and checks that everything else is built from.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <functional>
#include <variant>

namespace matrix {

/// To the user every number is a double. But a polyhedral compiler needs integer subscripts, so a number that
/// is known to be whole and small is held as an i64, for as long as that gives the same results.
struct Number {
  llvm::Value* value;
  unsigned bits = 0; // An i64's magnitude is below 2 to this power. Zero for a double.
};

/// Only a recipe for the elements until it is stored, so that `a .* b + c` becomes one loop nest.
struct Matrix {
  using Element = std::function<llvm::Value*(llvm::Value* row, llvm::Value* column)>; // From 0.
  llvm::Value* rows;
  llvm::Value* columns;
  Element element;
  llvm::Value* data = nullptr; // Set if the elements are in memory, column by column.
};

using Value = std::variant<Number, Matrix>;

/// Writes one function.
class Emitter : public llvm::IRBuilder<> {
public:
  explicit Emitter(llvm::Function& function);

  int line = 0; // For errors.

  llvm::BasicBlock* new_block();
  llvm::Value* new_local(llvm::Type* type); // It starts as zero.
  llvm::CallInst* call_runtime(llvm::StringRef name, llvm::Type* result,
                               llvm::ArrayRef<llvm::Value*> arguments);

  /// Fails the run unless `condition` holds. Each $ in the message stands for one of up to four `numbers`.
  void check(llvm::Value* condition, const std::string& message, llvm::ArrayRef<llvm::Value*> numbers = {});

  /// Runs `body` for 0, 1, ... up to `count` - 1. A branch to its second argument leaves the loop.
  void loop(llvm::Value* count, const std::function<void(llvm::Value* turn, llvm::BasicBlock* after)>& body);
  void each(llvm::Value* count, const std::function<void(llvm::Value* turn)>& body);
  llvm::Value* sum(llvm::Value* count, const std::function<llvm::Value*(llvm::Value* turn)>& term);

  Number constant(double number);
  llvm::Value* as_double(llvm::Value* number); // From a double, an i64 or an i1.
  Number as_number(const Value& value);
  Matrix as_matrix(const Value& value);
  llvm::Value* as_integer(Number number, const std::string& role); // Checks that it is whole and not huge.
  llvm::Value* is_true(llvm::Value* number);

  Matrix in_memory(llvm::Value* data, llvm::Value* rows, llvm::Value* columns);
  llvm::Value* address(const Matrix& stored, llvm::Value* row, llvm::Value* column);
  llvm::Value* count(const Matrix& matrix) { return CreateNSWMul(matrix.rows, matrix.columns); }

  /// Each gives a temporary, except that `stored` leaves a matrix where it is.
  Matrix allocate(llvm::Value* rows, llvm::Value* columns);
  Matrix copy(const Matrix& matrix);
  Matrix stored(const Matrix& matrix) { return matrix.data ? matrix : copy(matrix); }

  /// A matrix that the caller must release: a temporary itself, or else a copy.
  Matrix take(const Matrix& matrix);
  void release(llvm::Value* data) { call_runtime("release", getVoidTy(), {data}); }
  void add_temporary(llvm::Value* data) { temporaries_.push_back(data); }

  /// Releases the temporaries that `work` makes.
  void with_temporaries(const std::function<void()>& work);

private:
  std::vector<llvm::Value*> temporaries_;
};

} // namespace matrix
