#include "command.h"

int main(int count, char **arguments)
{
    return (int)command_main((const char *const *)arguments + (count > 0));
}
