// Reads and parses the config file, within limits.
#define TOML_IMPLEMENTATION
#include "config.hpp"

#include <algorithm>

namespace
{

constexpr size_t size_limit = size_t{1024} * 1024;
constexpr int depth_limit = 32, table_limit = 50000;

// Returns the index of the last character of the string that starts at `start`.
size_t skip_string(std::string_view text, size_t start)
{
    const char quote = text[start];
    const std::string_view triple = quote == '"' ? R"(""")" : "'''";
    const std::string_view closer = triple.substr(0, text.substr(start, 3) == triple ? 3 : 1);

    for (size_t i = start + closer.size(); i < text.size(); i++) {
        if (quote == '"' && text[i] == '\\')
            i++;
        else if (text.substr(i, closer.size()) == closer)
            return closer.size() == 1 ? i
                                      : std::min(text.find_first_not_of(quote, i), text.size()) - 1;
    }
    return text.size();
}

// toml++ recurses once for each part of a key, and finds the tables it has made by linear search.
// Returns why `text` is too much for it, with the place in `at`, or nullptr.
const char *find_excess(std::string_view text, size_t &at)
{
    int parts = 1, depth = 0, tables = 0;

    for (at = 0; at < text.size(); at++) {
        const char symbol = text[at];

        if (symbol == '"' || symbol == '\'')
            at = skip_string(text, at);
        else if (symbol == '#')
            at = std::min(text.find('\n', at), text.size()) - 1;
        else if (symbol == '\n' || symbol == '=' || symbol == ',')
            parts = 1;
        else if (symbol == ']' || symbol == '}')
            depth--;
        else if (symbol == '.' || symbol == '[' || symbol == '{') {
            if (++(symbol == '.' ? parts : depth) > depth_limit)
                return "this is nested more than 32 deep";
            if (++tables > table_limit)
                return "the file has more than 50,000 tables and lists";
        }
    }
    return nullptr;
}

cordon_status fail_to_parse(const char *path, string_view text, unsigned line, string_view problem,
                            cordon_error *error)
{
    span rest = {text.data(), text.size()}, bad = {"", 0};
    string advice;

    if (text.size() >= 2 && (text.substr(0, 2) == "\xFF\xFE" || text.substr(0, 2) == "\xFE\xFF" ||
                             (text[0] == '\0') != (text[1] == '\0')))
        return cordon_fail(error, CORDON_INVALID, "%s: is saved as UTF-16; save it as UTF-8", path);
    for (unsigned passed = 0; passed < line; passed++)
        bad = cordon_span_take(&rest, "\n");
    if (problem.find("utf-8") != string::npos)
        advice = "; save the file as UTF-8";
    else if (cordon_wildcard_match("*\"*\\*", bad))
        advice = string("; ") + backslash_advice;
    return cordon_fail(error, CORDON_INVALID, "%s:%u: %.*s%s", path, line,
                       static_cast<int>(problem.size()), problem.data(), advice.c_str());
}

} // namespace

cordon_status config_reader::read_file(const char *name)
{
    static char buffer[size_limit + 1];

    path = cordon_absolute(memory, nullptr, name);
    FILE *file = path ? os_open_config(memory, path) : nullptr;
    const string_view text(buffer, file ? fread(buffer, 1, sizeof(buffer), file) : 0);
    const bool has_failed = !file || ferror(file);
    size_t at = 0;

    if (has_failed)
        cordon_fail_os(error, "read the config file", name);
    if (file)
        (void)fclose(file);
    if (has_failed)
        return error->status = CORDON_INVALID;
    if (text.size() > size_limit)
        return cordon_fail(error, CORDON_INVALID,
                           "%s: is larger than 1 MB, the limit for a config file", path);
    if (const char *excess = find_excess(text, at))
        return fail_to_parse(path, text,
                             1 + static_cast<unsigned>(std::count(buffer, buffer + at, '\n')),
                             excess, error);
    try {
        document = toml::parse(text);
    } catch (const toml::parse_error &problem) {
        return fail_to_parse(path, text, problem.source().begin.line, problem.what(), error);
    }
    return CORDON_OK;
}
