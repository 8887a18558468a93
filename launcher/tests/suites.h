#ifndef LAUNCHER_TESTS_SUITES_H
#define LAUNCHER_TESTS_SUITES_H

#include <string.h>

#include <check.h>

#define ROWS(table) ((int)(sizeof(table) / sizeof((table)[0])))
#define ASSERT_HOLDS(text, part) ck_assert_msg(strstr(text, part), "no '%s' in '%s'", part, text)

TCase *config_cases(void);
TCase *options_cases(void);
TCase *wording_cases(void);

#endif
