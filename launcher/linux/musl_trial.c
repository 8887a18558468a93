/* Run when CMake configures: exits 0 if jansson and toml++, with its exceptions, work on musl. */
#include <string.h>

#include <jansson.h>

#include "toml.h"

int main(void)
{
    static const char good[] = "number = 1.5", bad[] = "number = ";
    toml_value document, found;
    toml_problem problem;

    if (toml_parse(bad, strlen(bad), &document, &problem) ||
        !toml_parse(good, strlen(good), &document, &problem) ||
        !toml_find(&document, "number", &found))
        return 1;

    const char *text = json_dumps(json_pack("[sf]", found.key, found.number), JSON_COMPACT);
    return !text || strcmp(text, "[\"number\",1.5]") != 0;
}
