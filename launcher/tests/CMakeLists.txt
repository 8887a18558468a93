add_executable(cordon-launcher-tests main.c config_test.c options_test.c wording_test.c)
target_link_libraries(cordon-launcher-tests PRIVATE cordon_launcher Check::check)
add_test(NAME launcher COMMAND cordon-launcher-tests)
