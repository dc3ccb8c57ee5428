from tests.runtime.without_cuda import no_cuda  # noqa: F401
