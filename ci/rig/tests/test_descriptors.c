/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The access that each change needs on a handle, and descriptors as they are read back. */
#include "harness.h"

static BOOL set_label(HANDLE file)
{
    return set_security(file, LABEL_SECURITY_INFORMATION, "S:(ML;;NW;;;LW)");
}

static BOOL set_dacl(HANDLE file)
{
    return set_security(file, DACL_SECURITY_INFORMATION, "D:(A;;FA;;;WD)");
}

static BOOL set_time(HANDLE file)
{
    const FILETIME time = {0, 30000000};

    return SetFileTime(file, NULL, NULL, &time);
}

static BOOL set_attributes(HANDLE file)
{
    FILE_BASIC_INFO basic = {.FileAttributes = FILE_ATTRIBUTE_HIDDEN};

    return SetFileInformationByHandle(file, FileBasicInfo, &basic, sizeof(basic));
}

static BOOL set_disposition(HANDLE file)
{
    FILE_DISPOSITION_INFO disposition = {TRUE};

    return SetFileInformationByHandle(file, FileDispositionInfo, &disposition, sizeof(disposition));
}

static void needs(BOOL (*change)(HANDLE), DWORD right)
{
    HANDLE without = open_path("file", FILE_ALL_ACCESS & ~right, SHARE_ALL, 0);
    HANDLE with = open_path("file", right, SHARE_ALL, 0);

    EXPECT_DENIED(change(without));
    EXPECT(change(with));
    EXPECT(opened(without) && opened(with));
}

static void label_is_read_back_and_emptied(void)
{
    HANDLE file;

    make_file("labelled", "S:(ML;;NW;;;LW)");
    EXPECT(security_has("labelled", LABEL_SECURITY_INFORMATION, ";LW)"));
    EXPECT(!security_has("labelled", DACL_SECURITY_INFORMATION, ";LW)"));
    file = open_path("labelled", WRITE_OWNER, SHARE_ALL, 0);
    EXPECT_ERROR(set_security(file, LABEL_SECURITY_INFORMATION, "S:(ML;;NW;;;SI)"), INVALID_LABEL);
    EXPECT(set_security(file, LABEL_SECURITY_INFORMATION, "S:"));
    EXPECT(!security_has("labelled", LABEL_SECURITY_INFORMATION, ";LW)"));
    become(lowered_token(LOW));
    EXPECT_DENIED(can_open("labelled", GENERIC_WRITE));
    become(NULL);
}

static void null_dacl_grants_all_and_empty_dacl_nothing(void)
{
    SECURITY_DESCRIPTOR null_dacl;

    make_file("open", "D:P");
    EXPECT_DENIED(can_open("open", GENERIC_READ));
    InitializeSecurityDescriptor(&null_dacl, SECURITY_DESCRIPTOR_REVISION);
    SetSecurityDescriptorDacl(&null_dacl, TRUE, NULL, FALSE);
    EXPECT(SetFileSecurityA("open", DACL_SECURITY_INFORMATION, &null_dacl));
    become(restricted_token(0));
    EXPECT(can_open("open", GENERIC_ALL));
    become(NULL);
}

static void only_set_security_info_walks_the_subtree(void)
{
    const char *sddl = "D:(A;OICI;FA;;;BU)(A;OICI;FA;;;" STRANGER ")";
    HANDLE folder;
    ACL *dacl;
    BOOL ignored;

    make_folder("tree", NULL);
    make_file("tree\\leaf", NULL);
    folder = open_path("tree", READ_CONTROL | WRITE_DAC, SHARE_ALL, 0);
    EXPECT(set_security(folder, DACL_SECURITY_INFORMATION, sddl));
    EXPECT(!security_has("tree\\leaf", DACL_SECURITY_INFORMATION, STRANGER));
    GetSecurityDescriptorDacl(secured(sddl)->lpSecurityDescriptor, &ignored, &dacl, &ignored);
    EXPECT(!SetSecurityInfo(folder, SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, NULL, NULL, dacl,
                            NULL));
    EXPECT(security_has("tree\\leaf", DACL_SECURITY_INFORMATION, "(A;ID;FA;;;" STRANGER));
}

static void read_only_attribute_can_be_cleared(void)
{
    make_file("read-only", NULL);
    EXPECT(SetFileAttributesA("read-only", FILE_ATTRIBUTE_READONLY));
    EXPECT_DENIED(can_open("read-only", GENERIC_WRITE));
    EXPECT(SetFileAttributesA("read-only", FILE_ATTRIBUTE_NORMAL));
    EXPECT(can_open("read-only", GENERIC_WRITE));
}

static void replacing_a_file_needs_write_dac_unless_told_otherwise(void)
{
    make_folder("replacing", "D:(A;OICI;FA;;;WD)");
    make_file("replacing\\old", NULL);
    make_file("replacing\\new", "D:P(A;;FA;;;BU)(A;;0x1301bf;;;" STRANGER ")");
    become(restricted_token(WRITE_RESTRICTED));
    EXPECT_DENIED(ReplaceFileA("replacing\\old", "replacing\\new", NULL, 0, NULL, NULL));
    EXPECT(ReplaceFileA("replacing\\old", "replacing\\new", NULL, REPLACEFILE_IGNORE_MERGE_ERRORS,
                        NULL, NULL));
    become(NULL);
}

void run_tests(void)
{
    make_file("file", NULL);
    needs(set_label, WRITE_OWNER);
    needs(set_dacl, WRITE_DAC);
    needs(set_time, FILE_WRITE_ATTRIBUTES);
    needs(set_attributes, FILE_WRITE_ATTRIBUTES);
    needs(set_disposition, DELETE);
    label_is_read_back_and_emptied();
    null_dacl_grants_all_and_empty_dacl_nothing();
    only_set_security_info_walks_the_subtree();
    read_only_attribute_can_be_cleared();
    replacing_a_file_needs_write_dac_unless_told_otherwise();
}
