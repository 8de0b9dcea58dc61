"""An H100 as cuDNN's device properties, with which it builds plans where there is no GPU."""

import json
import os
import re
from pathlib import Path

H100 = json.dumps(
    {
        "deviceName": "H100",
        "deviceVer": 900,
        "driverVer": 13000,
        "cudaDeviceId": 0,
        "pciDeviceId": 0,
        "isTccDriver": 0,
        "supportCoopLaunch": 1,
        "multiProcessorCount": 132,
        "warpSize": 32,
        "maxGridSize": [2**31 - 1, 65535, 65535],
        "maxBlockSize": [1024, 1024, 64],
        "maxThreadsPerBlock": 1024,
        "maxThreadsPerSM": 2048,
        "maxCtasPerSM": 32,
        "regsPerBlock": 65536,
        "maxRegistersPerSM": 65536,
        "maxSharedMemoryPerBlock": 48 << 10,
        "maxSharedMemoryPerBlockOptin": 227 << 10,
        "reservedSharedMemoryPerBlock": 1 << 10,
        "oversizedSharedMemoryPerBlock": 0,
        "l2CacheSize": 50 << 20,
        "totalGlobalMem": 80 << 30,
        "smClockRateKHz": 1_980_000,
        "memClockRateKHz": 2_619_000,
        "memoryBusWidth": 5120,
    }
)


def driver_source():
    """C for a driver that only pretends to load kernels. cuDNN wants every other function to be there too."""
    header = next(Path(f, "cuda.h") for f in os.environ["CUDA_INCLUDE_DIRS"].split(":") if Path(f, "cuda.h").exists())
    names = set(re.findall(r"\bcu[A-Z]\w+", header.read_text()))
    bodies = dict.fromkeys(
        ("cuLibraryLoadData", "cuLibraryGetKernel", "cuKernelGetFunction"), "*made = made; return 0;"
    )
    bodies["cuLibraryUnload"] = "return 0;"
    return "".join(f"int {name}(void** made) {{ {bodies.get(name, 'return 34;')} }}\n" for name in sorted(names))
