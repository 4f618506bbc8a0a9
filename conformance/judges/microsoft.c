// Compiles HLSL files with Microsoft's compilers, which come as DLLs with no command.
//
//     microsoft dxc|fxc FILE...
//
// Prints "FILE: reason" for each file that is refused.

#define COBJMACROS
#include <d3dcompiler.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// MinGW has no header for DXC, so these are the parts of its interfaces that are used. Its blobs are `ID3DBlob`s.
static const GUID DXC_COMPILER = {0x73e22d93, 0xe6ce, 0x47f3, {0xb5, 0xbf, 0xf0, 0x66, 0x4f, 0x39, 0xc1, 0xb0}};
static const GUID I_COMPILER_3 = {0x228b4687, 0x5a6a, 0x4730, {0x90, 0x0c, 0x97, 0x02, 0xb2, 0x20, 0x3f, 0x54}};
static const GUID I_RESULT = {0xcedb484a, 0xd4e9, 0x445a, {0xb9, 0x91, 0xca, 0x21, 0xca, 0x15, 0x7d, 0xc2}};

typedef struct {
    const char *text;
    SIZE_T size;
    UINT code_page;
} Source;

typedef struct {
    IUnknownVtbl unknown;
    HRESULT (*get_status)(void *self, HRESULT *status);
    HRESULT (*get_result)(void *self, ID3DBlob **code);
    HRESULT (*get_errors)(void *self, ID3DBlob **errors);
} ResultMethods;

typedef struct {
    IUnknownVtbl unknown;
    HRESULT (*compile)(void *self, const Source *source, const wchar_t **arguments, UINT32 count, void *includes,
                       const GUID *interface_id, ResultMethods ***result);
} CompilerMethods;

typedef HRESULT (*CreateInstance)(const GUID *class_id, const GUID *interface_id, CompilerMethods ***compiler);

static _Noreturn void fail(const char *what, const char *name) {
    fprintf(stderr, "cannot %s %s\n", what, name);
    exit(2);
}

static void *symbol(const char *library, const char *name) {
    void *address = GetProcAddress(LoadLibraryA(library), name);
    if (!address) fail("load", library);
    return address;
}

static Source read_source(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END)) fail("open", path);
    size_t size = ftell(file);
    char *text = malloc(size);
    rewind(file);
    if (!text || fread(text, 1, size, file) != size) fail("read", path);
    fclose(file);
    return (Source){text, size, CP_UTF8};
}

static HRESULT dxc(const Source *source, ID3DBlob **errors) {
    const wchar_t *arguments[] = {L"-T", L"cs_6_6", L"-E", L"run"};
    CreateInstance create = symbol("dxcompiler.dll", "DxcCreateInstance");
    CompilerMethods **compiler;
    ResultMethods **result;
    HRESULT status;
    if (FAILED(create(&DXC_COMPILER, &I_COMPILER_3, &compiler))) fail("start", "DXC");
    if (FAILED((*compiler)->compile(compiler, source, arguments, 4, NULL, &I_RESULT, &result))) fail("call", "DXC");
    (*result)->get_status(result, &status);
    (*result)->get_errors(result, errors);
    return status;
}

static HRESULT fxc(const Source *source, ID3DBlob **errors) {
    pD3DCompile compile = symbol("d3dcompiler_47.dll", "D3DCompile");
    ID3DBlob *code;
    return compile(source->text, source->size, "", NULL, NULL, "run", "cs_5_1", D3DCOMPILE_ENABLE_STRICTNESS, 0, &code, errors);
}

int main(int count, char **arguments) {
    for (int index = 2; index < count; index++) {
        Source source = read_source(arguments[index]);
        ID3DBlob *errors = NULL;
        HRESULT status = (strcmp(arguments[1], "dxc") ? fxc : dxc)(&source, &errors);
        if (FAILED(status)) {
            const char *said = errors ? ID3D10Blob_GetBufferPointer(errors) : "";
            const char *error = strstr(said, "error") ? strstr(said, "error") : said;
            printf("%s: %.*s (0x%lx)\n", arguments[index], (int)strcspn(error, "\n"), error, status);
            fflush(stdout);
        }
    }
    return 0;
}
