/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Junctions and symbolic links. ci/rig/test makes "linux-link", to "outside/file", from Linux. */
#include "harness.h"

#include <winioctl.h>

#include "../overlay/include/wine/ntsec_reparse.h"

#define ITSELF FILE_FLAG_OPEN_REPARSE_POINT

static union {
    struct ntsec_reparse data;
    char room[MAXIMUM_REPARSE_DATA_BUFFER_SIZE];
} buffer;

static BOOL make_junction(const char *path, const WCHAR *target)
{
    WCHAR full[MAX_PATH] = L"\\??\\";
    HANDLE folder = open_path(path, GENERIC_WRITE, 0, ITSELF);
    DWORD size;
    BOOL made;

    GetFullPathNameW(target, MAX_PATH - 4, full + 4, NULL);
    size = ntsec_pack_reparse(&buffer.data, sizeof(buffer), IO_REPARSE_TAG_MOUNT_POINT, full,
                              wcslen(full));
    made = DeviceIoControl(folder, FSCTL_SET_REPARSE_POINT, &buffer, size, NULL, 0, &size, NULL);
    return opened(folder) && made;
}

static DWORD listed_tag(const WCHAR *path)
{
    WIN32_FIND_DATAW entry;

    require(FindClose(FindFirstFileW(path, &entry)), "list a name");
    return entry.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT ? entry.dwReserved0 : 0;
}

static DWORD opened_tag(const char *path, DWORD flags)
{
    FILE_ATTRIBUTE_TAG_INFO answer = {0};
    HANDLE file = open_path(path, 0, SHARE_ALL, flags);

    require(GetFileInformationByHandleEx(file, FileAttributeTagInfo, &answer, sizeof(answer)) &&
                opened(file),
            "read a tag");
    return answer.FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT ? answer.ReparseTag : 0;
}

static BOOL points_at(const char *path, const WCHAR *text)
{
    HANDLE link = open_path(path, 0, SHARE_ALL, ITSELF);
    DWORD size;
    BOOL read = DeviceIoControl(link, FSCTL_GET_REPARSE_POINT, NULL, 0, &buffer, sizeof(buffer),
                                &size, NULL);

    return opened(link) && read &&
           wcsstr((WCHAR *)(buffer.room + ntsec_reparse_header(buffer.data.tag)), text);
}

static void linux_link_poses_as_a_symbolic_link(void)
{
    HANDLE link;

    if (!exists("linux-link"))
        return;
    EXPECT(listed_tag(L"linux-link") == IO_REPARSE_TAG_SYMLINK && !listed_tag(L"outside\\file"));
    EXPECT(opened_tag("linux-link", ITSELF) == IO_REPARSE_TAG_SYMLINK);
    EXPECT(!opened_tag("linux-link", 0) && !opened_tag("outside\\file", ITSELF));
    EXPECT(points_at("linux-link", L"outside\\file") && !points_at("outside\\file", L""));

    link = open_path("linux-link", WRITE_OWNER | GENERIC_READ, FILE_SHARE_READ, ITSELF);
    EXPECT(set_security(link, LABEL_SECURITY_INFORMATION, "S:(ML;;NW;;;LW)"));
    EXPECT_ERROR(DeleteFileA("linux-link"), ERROR_SHARING_VIOLATION);
    EXPECT(can_open("outside\\file", DELETE) && opened(link));

    EXPECT(MoveFileA("linux-link", "renamed") && exists("outside\\file"));
    become(lowered_token(LOW));
    EXPECT_DENIED(can_open("renamed", GENERIC_WRITE));
    EXPECT(DeleteFileA("renamed") && !exists("renamed") && exists("outside\\file"));
    become(NULL);
}

static void junction_leads_no_further_than_its_target_allows(void)
{
    make_folder("low", "S:(ML;OICI;NW;;;LW)");
    become(lowered_token(LOW));
    make_folder("low\\junction", NULL);
    EXPECT(make_junction("low\\junction", L"outside"));
    EXPECT(listed_tag(L"low\\junction") == IO_REPARSE_TAG_MOUNT_POINT);
    EXPECT(points_at("low\\junction", L"\\outside"));
    EXPECT(can_open("low\\junction\\file", GENERIC_READ));
    EXPECT_DENIED(can_open("low\\junction\\file", GENERIC_WRITE));
    EXPECT_DENIED(DeleteFileA("low\\junction\\file"));
    EXPECT_DENIED(CreateDirectoryA("low\\junction\\new", NULL));
    become(NULL);
    EXPECT(can_open("low\\junction\\file", GENERIC_WRITE));
    EXPECT(RemoveDirectoryA("low\\junction") && !exists("low\\junction"));
    EXPECT_ERROR(make_junction("outside", L"low"), ERROR_DIR_NOT_EMPTY);
}

static BOOL create_through(const char *link)
{
    return opened(CreateFileA(link, GENERIC_WRITE, 0, NULL, OPEN_ALWAYS, 0, NULL));
}

static void only_administrators_make_symbolic_links(void)
{
    if (!is_elevated()) {
        EXPECT_ERROR(CreateSymbolicLinkW(L"low\\dangling", L"..\\new", 0),
                     ERROR_PRIVILEGE_NOT_HELD);
        EXPECT(!exists("low\\dangling"));
        return;
    }
    EXPECT(CreateSymbolicLinkW(L"low\\dangling", L"..\\new", 0) && exists("low\\dangling"));
    become(lowered_token(LOW));
    EXPECT_DENIED(create_through("low\\dangling"));
    become(NULL);
    EXPECT(create_through("low\\dangling") && exists("new"));
}

void run_tests(void)
{
    make_folder("outside", NULL);
    make_file("outside\\file", NULL);
    /* The kit runs these tests on Windows, where nothing can make that link. */
    if (!GetEnvironmentVariableA("WITHOUT_LINUX", NULL, 0))
        linux_link_poses_as_a_symbolic_link();
    junction_leads_no_further_than_its_target_allows();
    only_administrators_make_symbolic_links();
}
