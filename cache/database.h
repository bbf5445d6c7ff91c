// Ownership and errors for SQLite. Values are always bound, never pasted into SQL.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace perch::sql {

/// Thrown by everything here. It never leaves cache/, whose functions return a Result.
struct Error : std::runtime_error {
  Error(const std::string& message, bool damaged) : std::runtime_error(message), damaged(damaged) {}
  bool damaged; // The file is corrupt, or is no database.
};

struct Blob {
  std::string_view bytes;
};

class Statement {
public:
  Statement(sqlite3* connection, const char* text);

  /// Binds the next parameter, by copy.
  void bind(std::int64_t number);
  void bind(std::string_view text);
  void bind(Blob blob);

  /// Whether there is another row.
  bool step();
  std::int64_t number(int column) const;
  std::string bytes(int column) const;

private:
  void check(int code) const;

  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  int bound_ = 0;
};

/// `glance` reads too, but writes none of the side files, and so fails where they are missing. With no writer
/// about, that saves rebuilding the index on disk, which every other reader would have to wait for.
enum class Access { glance, read, write };

/// For one thread at a time.
class Database {
public:
  Database(const std::string& path, Access access);

  /// Runs any number of statements that have no parameters.
  void execute(const char* script);

  template <typename... Values>
  Statement query(const char* text, const Values&... values) {
    Statement statement(connection_.get(), text);
    (statement.bind(values), ...);
    return statement;
  }

  template <typename... Values>
  void run(const char* text, const Values&... values) {
    for (Statement statement = query(text, values...); statement.step();) {
    }
  }

  /// The first column of the first row, or 0.
  template <typename... Values>
  std::int64_t number(const char* text, const Values&... values) {
    Statement statement = query(text, values...);
    return statement.step() ? statement.number(0) : 0;
  }

  /// A large value, with one copy fewer than a query makes.
  std::string read_blob(const char* table, const char* column, std::int64_t row);

private:
  friend class Transaction;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

/// Rolls back unless committed.
class Transaction {
public:
  explicit Transaction(Database& database);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();
  void commit();

private:
  Database& database_;
};

} // namespace perch::sql
