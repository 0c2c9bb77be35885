# shellcheck shell=bash disable=SC2154 # variables are shared with scripts/build-harness
# The other parts' libraries as DLLs, and what the tests need under Wine.

# dll_of OUT SOURCE [FLAG...]
dll_of() {
    local headers=$cache/windows-jdk17/include
    mkdir -p "$(dirname "$1")"
    x86_64-w64-mingw32-gcc -std=gnu2x -Wall -Wextra -Werror -shared -I"$headers" -I"$headers/win32" -o "$@"
}

"$root/scripts/fetch" windows-jdk17
natives=$root/java-harness/natives/native
dll_of "$out/answer.dll" "$natives/answer.c"
dll_of "$out/registering.dll" "$natives/registering.c"
dll_of "$out/pin.dll" "$root/java-harness/leaks/native/pin.c"
# needy.dll needs part.dll, which in deep/ needs base.dll.
dll_of "$out/parts/part.dll" "$natives/part.c"
dll_of "$out/parts/needy.dll" "$natives/needy.c" "$out/parts/part.dll"
dll_of "$out/base.dll" "$source/base.c"
dll_of "$out/deep/part.dll" "$natives/part.c" "$source/deep.c" "$out/base.dll"
dll_of "$out/bcryptprimitives.dll" "$source/random.c" -ladvapi32
x86_64-w64-mingw32-gcc -std=gnu2x -Wall -Wextra -Werror -o "$out/limited.exe" "$source/limited.c" -lshlwapi
