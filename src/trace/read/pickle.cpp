#include "trace/read/pickle.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace cistern::core {

// The opcodes have the names that Python's pickletools gives them.
class pickle::parser {
public:
  parser(pickle& into, input& file) : pickle_{into}, file_{file} {}

  object run() {
    for (char code = 0; (code = static_cast<char>(number(1))) != '.';) {  // STOP
      if (file_.position() > file_.most.pickle_bytes)
        fail(fmt::format("is larger than {}", format_size(file_.most.pickle_bytes)));
      if (!read_value(code) && !read_container(code) && !read_bookkeeping(code)) refuse(code);
    }
    return top();
  }

private:
  bool read_value(char code) {
    switch (code) {
      case 'N':
      case '\x88':
      case '\x89': return push(none);              // NONE, NEWTRUE, NEWFALSE
      case 'G': return number(8), push(none);      // BINFLOAT
      case 'K': return push_integer(number(1));    // BININT1
      case 'M': return push_integer(number(2));    // BININT2
      case 'J': return push_signed(4);             // BININT
      case '\x8a': return push_signed(number(1));  // LONG1
      case '\x8c':
      case 'U':
      case 'C': return push_text(number(1));  // SHORT_BIN{UNICODE,STRING,BYTES}
      case 'X':
      case 'T':
      case 'B': return push_text(number(4));  // BIN{UNICODE,STRING,BYTES}
      case '\x8d':
      case '\x8e': return push_text(number(8));  // BIN{UNICODE,BYTES}8
      default: return false;
    }
  }

  bool read_container(char code) {
    switch (code) {
      case ']':
      case ')':
      case '\x8f': return collect(type::sequence, 0);  // EMPTY_{LIST,TUPLE,SET}
      case '}': return collect(type::dictionary, 0);   // EMPTY_DICT
      case '\x85': return collect(type::sequence, 1);  // TUPLE1
      case '\x86': return collect(type::sequence, 2);
      case '\x87': return collect(type::sequence, 3);
      case 't':
      case 'l':
      case '\x91': return collect(type::sequence, since_mark());  // TUPLE, LIST, FROZENSET
      case 'd': return collect(type::dictionary, since_mark());   // DICT
      case 'a': return extend(type::sequence, 1);                 // APPEND
      case 'e':
      case '\x90': return extend(type::sequence, since_mark());  // APPENDS, ADDITEMS
      case 's': return extend(type::dictionary, 2);              // SETITEM
      case 'u': return extend(type::dictionary, since_mark());   // SETITEMS
      default: return false;
    }
  }

  bool read_bookkeeping(char code) {
    switch (code) {
      case '\x80': return number(1), true;         // PROTO
      case '\x95': return number(8), true;         // FRAME
      case '\x94': return remember(memo_.size());  // MEMOIZE
      case 'q': return remember(number(1));        // BINPUT
      case 'r': return remember(number(4));        // LONG_BINPUT
      case 'h': return recall(number(1));          // BINGET
      case 'j': return recall(number(4));          // LONG_BINGET
      case '(':                                    // MARK
        if (marks_.size() == file_.most.nesting)
          fail(fmt::format("is nested more than {} deep", file_.most.nesting));
        return marks_.push_back(stack_.size()), true;
      default: return false;
    }
  }

  [[noreturn]] void fail(const std::string& fault) const {
    file_.fail(fmt::format("at byte {}, the pickle {}", file_.position(), fault));
  }

  [[noreturn]] void refuse(char code) const {
    if (std::string_view{"cRbioPQ\x81\x82\x83\x84\x92\x93"}.find(code) != std::string_view::npos)
      fail("names Python code to run, which Cistern never does; a memory snapshot is plain data");
    fail(fmt::format("has the unknown instruction {:#04x}. {}", static_cast<unsigned char>(code),
                     accepted_formats));
  }

  std::string_view take(std::size_t most) {
    const std::string_view part = file_.peek().substr(0, most);
    if (part.empty()) fail("is cut short");
    file_.skip(part.size());
    return part;
  }

  // Little-endian. Of a longer number, the low 64 bits.
  std::uint64_t number(std::size_t bytes) {
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < bytes; ++i) {
      const std::uint64_t byte = static_cast<unsigned char>(take(1).front());
      if (i < 8) value |= byte << (8 * i);
    }
    return value;
  }

  void count(std::size_t objects) const {
    if (objects >= file_.most.pickle_objects)
      fail(fmt::format("has more than {} objects", file_.most.pickle_objects));
  }

  bool push(object o) {
    count(stack_.size());
    return stack_.push_back(o), true;
  }

  bool push(node n) {
    count(pickle_.nodes_.size());
    pickle_.nodes_.push_back(n);
    return push(static_cast<object>(pickle_.nodes_.size() - 1));
  }

  bool push_integer(std::uint64_t value) {
    return push(node{type::integer, 0, static_cast<std::int64_t>(value)});
  }

  bool push_signed(std::size_t bytes) {
    const std::uint64_t sign = bytes != 0 && bytes < 8 ? std::uint64_t{1} << (8 * bytes - 1) : 0;
    return push_integer((number(bytes) ^ sign) - sign);
  }

  bool push_text(std::uint64_t length) {
    if (length > file_.most.text)
      fail(fmt::format("has a text longer than {}", format_size(file_.most.text)));
    std::string& all = pickle_.text_;
    const std::size_t start = all.size();
    while (all.size() < start + length) all += take(start + length - all.size());
    return push(
        node{type::text, static_cast<std::uint32_t>(length), static_cast<std::int64_t>(start)});
  }

  object top() const {
    if (stack_.empty()) fail("is corrupt");
    return stack_.back();
  }

  std::size_t since_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) fail("is corrupt");
    const std::size_t items = stack_.size() - marks_.back();
    marks_.pop_back();
    return items;
  }

  void move_items(std::size_t items, std::vector<object>& to) {
    if (items > stack_.size()) fail("is corrupt");
    to.insert(to.end(), stack_.end() - static_cast<std::ptrdiff_t>(items), stack_.end());
    stack_.resize(stack_.size() - items);
  }

  bool collect(type what, std::size_t items) {
    move_items(items, pickle_.members_.emplace_back());
    return push(node{what, 0, static_cast<std::int64_t>(pickle_.members_.size() - 1)});
  }

  bool extend(type what, std::size_t items) {
    if (items >= stack_.size()) fail("is corrupt");
    const node& container = pickle_.nodes_[stack_[stack_.size() - items - 1]];
    if (container.what != what) fail("is corrupt");
    return move_items(items, pickle_.members_[static_cast<std::size_t>(container.value)]), true;
  }

  // Picklers number what they remember in turn, from 0 or 1.
  bool remember(std::size_t index) {
    if (index > memo_.size() + 1) fail("is corrupt");
    count(index);
    memo_.resize(std::max(memo_.size(), index + 1));
    return memo_[index] = top(), true;
  }

  bool recall(std::size_t index) {
    if (index >= memo_.size()) fail("is corrupt");
    return push(memo_[index]);
  }

  pickle& pickle_;
  input& file_;
  std::vector<object> stack_;
  std::vector<std::size_t> marks_;
  std::vector<object> memo_;
};

pickle::pickle(input& file) : root_{parser{*this, file}.run()} {}

std::optional<std::int64_t> pickle::integer(object o) const {
  return nodes_[o].what == type::integer ? std::optional{nodes_[o].value} : std::nullopt;
}

std::string_view pickle::text(object o) const {
  const node& n = nodes_[o];
  return n.what == type::text
             ? std::string_view{text_}.substr(static_cast<std::size_t>(n.value), n.length)
             : "";
}

std::span<const pickle::object> pickle::items(object sequence) const {
  const node& n = nodes_[sequence];
  if (n.what != type::sequence) return {};
  return members_[static_cast<std::size_t>(n.value)];
}

// Only so many keys are looked at, or one huge dictionary used again and again would take for ever.
pickle::object pickle::at(object dictionary, std::string_view key) const {
  constexpr std::size_t most_keys = 64;
  const node& n = nodes_[dictionary];
  if (n.what != type::dictionary) return none;
  const std::vector<object>& members = members_[static_cast<std::size_t>(n.value)];
  for (std::size_t i = 0; i + 1 < std::min(members.size(), 2 * most_keys); i += 2) {
    if (text(members[i]) == key) return members[i + 1];
  }
  return none;
}

}  // namespace cistern::core
