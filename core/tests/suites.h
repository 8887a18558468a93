/* What every test file shares. */
#ifndef CORDON_TESTS_SUITES_H
#define CORDON_TESTS_SUITES_H

#include <check.h>

#include "all_suites.h"
#include "base/base.h"

#define SUITE(name) Suite *name##_suite(void);
ALL_SUITES
#undef SUITE

/* A suite of the given tests (ended by NULL), each run in a fresh scratch folder. */
Suite *scratch_suite(const char *name, const TTest *const *tests);

/* Freed after each test of a scratch suite. */
extern arena test_memory;
/* The canonical path of `name`, written with "/", in the scratch folder. */
const char *scratch(const char *name);
/* These make the parent folders too, and return the path. */
const char *scratch_folder(const char *name);
const char *scratch_file(const char *name, const char *text);

#endif
