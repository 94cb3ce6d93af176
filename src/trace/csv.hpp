// Fields of one line of CSV, and the way that traces keep free text in them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cistern::core {

// Splits a line. Fields are trimmed and lose their outer quotes; doubled quotes stay doubled.
// False if a quote is never closed, or text follows a closing one.
bool split_fields(std::string_view line, char separator, std::vector<std::string_view>& fields);

// A text field is quoted, and starts with an apostrophe, so that no spreadsheet takes it for a
// formula, a number or a date. Backslashes and control characters become \xNN, so that an event
// is always one line.
void append_text_field(std::string& line, std::string_view text);
std::string decode_text_field(std::string_view field);

}  // namespace cistern::core
