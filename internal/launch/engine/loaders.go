package engine

import (
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/environ"
)

// loaderVariables let whoever sets them make a program run other code: through the dynamic loader, a shell, an
// interpreter, a compiler, the search path for programs or settings, or the plug-ins of a GPU runtime or an engine.
var loaderVariables = strings.Fields(`LD_* DYLD_* *PRELOAD* GCONV_PATH GLIBC_TUNABLES LOCPATH NLSPATH OPENSSL_CONF OPENSSL_ENGINES OPENSSL_MODULES
	PATH HOME XDG_* ENV BASH* SHELL SHELLOPTS ZDOTDIR IFS PS4 CDPATH PROMPT_COMMAND GIT_* PIP_* UV_* VIRTUAL_ENV CONDA_* DOCKER_* CONTAINERS_*
	PYTHON* NODE_OPTIONS NODE_PATH PERL* RUBY* JAVA_TOOL_OPTIONS _JAVA_OPTIONS JDK_JAVA_OPTIONS CLASSPATH LUA_*
	CC CXX CFLAGS CXXFLAGS LDFLAGS CPATH COMPILER_PATH GCC_EXEC_PREFIX CUDACXX CUDAHOSTCXX NVCC_* *_NVCC *LIBRARY_PATH
	CUDA_INJECTION* NVTX_INJECTION* CUDA_HOME CUDA_PATH ROCM_PATH HIP_PATH HSA_TOOLS_LIB ROCP_TOOL* NCCL_*PLUGIN NCCL_CONF_FILE RCCL_*PLUGIN
	GGML_BACKEND_PATH OMP_TOOL_LIBRARIES VK_* OCL_ICD_* FI_PROVIDER_PATH UCX_MODULE_DIR TRITON_*_PATH TRITON_CACHE_MANAGER
	*_SO_PATH *_LOGGING_CONFIG_PATH SGLANG_EXTERNAL_* OLLAMA_RUNNERS_DIR`)

// harmlessVariables are common variables that match those patterns but cannot load code.
var harmlessVariables = strings.Fields(`PYTHONUNBUFFERED PYTHONHASHSEED PYTHONNOUSERSITE PYTHONDONTWRITEBYTECODE PYTHONFAULTHANDLER NVCC_THREADS`)

// IsLoaderVariable reports whether setting a variable can make a program run other code.
func IsLoaderVariable(name string) bool {
	return environ.Matches(loaderVariables, name) && !slices.Contains(harmlessVariables, name)
}

// loaders are what a proposal may not set. They go beyond the loader variables, to the settings that lead to other
// code in a second step, such as a folder of compiled kernels, and that a plan's own author has good reason to set.
var loaders = events.Loaders{
	Variables: slices.Concat(loaderVariables, strings.Fields(`*_PLUGIN *_PLUGINS *_MODULE *_MODULES *_CLS *_LIB *_LIBS *_LIBRARY
		*_BIN *_CMD *_COMMAND *_EXECUTABLE *_COMPILER *_LAUNCHER *_HOOK *_SCRIPT *_PATH *_HOME *_ROOT *_DIR *_CACHE_MANAGER *_CONFIG_FILE
		HF_*_CACHE HF_ENDPOINT *_PROXY *_proxy *TRUST_REMOTE_CODE *INSECURE* *NO_WEIGHTS_ONLY* SSH_ASKPASS* LLAMA_ARG_TOOLS LLAMA_ARG_AGENT *_MCP_*`)),
	HarmlessVariables: harmlessVariables,
	Flags: strings.Fields(`trust-remote-code trust-request-* code-revision auto-map config *config-file logging-config models-preset
		*-cls *-class model-class-overrides *plugin *plugins *module-path module-name middleware logits-processors *custom-logit-processor
		custom-weight-loader *-hooks *-custom-*-pass inductor-passes cache-dir sidecar sidecar-args tool-server tools agent *mcp-*`),
	ModelFlags: strings.Fields(`model *-model *model-path tokenizer tokenizer-path hf-config-path *revision download-dir`),
}
