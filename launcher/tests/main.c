#include <stdlib.h>

#include "suites.h"

int main(void)
{
    Suite *suite = suite_create("launcher");

    suite_add_tcase(suite, config_cases());
    suite_add_tcase(suite, options_cases());
    suite_add_tcase(suite, wording_cases());

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
