/* Runs the rest of its command line as this user, but not as an administrator. Wine makes everyone one. */
#include <windows.h>

#include <sddl.h>
#include <shlwapi.h>

int main(void) {
    HANDLE own, limited;
    SID_AND_ATTRIBUTES administrators = {0};
    STARTUPINFOW start = {.cb = sizeof start};
    PROCESS_INFORMATION child;
    DWORD status = 1;
    /* The command ends when this program is killed. */
    HANDLE job = CreateJobObjectW(NULL, NULL);
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
    if (SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits)
        && AssignProcessToJobObject(job, GetCurrentProcess())
        && ConvertStringSidToSidW(L"S-1-5-32-544", &administrators.Sid)
        && OpenProcessToken(GetCurrentProcess(), TOKEN_ALL_ACCESS, &own)
        && CreateRestrictedToken(own, 0, 1, &administrators, 0, NULL, 0, NULL, &limited)
        && CreateProcessAsUserW(limited, NULL, PathGetArgsW(GetCommandLineW()), NULL, NULL, TRUE, 0, NULL, NULL, &start, &child)) {
        WaitForSingleObject(child.hProcess, INFINITE);
        GetExitCodeProcess(child.hProcess, &status);
    }
    return (int) status;
}
