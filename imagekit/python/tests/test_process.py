"""Threads, signals, forks and panics."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import imagekit
from _imagekit import native

# It would take minutes.
LONG = (
    "imagekit.filters.median(np.random.default_rng(0).random((64, 512, 512), np.float32), 12, device='cpu')"
)


def test_other_threads_run_meanwhile():
    stack, ticks = np.random.default_rng(0).random((16, 256, 256)), []
    worker = threading.Thread(target=imagekit.filters.median, args=(stack, 3))
    worker.start()
    while worker.is_alive():
        ticks.append(time.monotonic())
        time.sleep(0.001)
    assert np.diff(ticks).max() < (ticks[-1] - ticks[0]) / 2


def test_threads_call_at_once():
    stacks = np.random.default_rng(0).random((8, 4, 40, 40))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(imagekit.filters.median, stacks, range(8)))
    np.testing.assert_array_equal(found, list(map(imagekit.filters.median, stacks, range(8))))


def test_ctrl_c_stops_a_job_and_the_next_one_works(python):
    ended = python(f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt(name, done):
    global sent
    sent = time.monotonic()
    imagekit.configure(progress=None)
    threading.Thread(target=os.kill, args=(os.getpid(), signal.SIGINT)).start()
imagekit.configure(progress=interrupt)
try:
    {LONG}
except KeyboardInterrupt:
    print(time.monotonic() - sent < 2, imagekit.filters.maximum([[1, 2]], 1))
""")
    assert ended.stdout == "True [[2 2]]\n", ended.stderr


def test_a_file_that_is_cancelled_does_not_appear():
    def stop(name, done):
        raise TimeoutError(name)

    imagekit.configure(progress=stop)
    with pytest.raises(TimeoutError, match="writing"):
        imagekit.imwrite("large.ome.zarr", np.broadcast_to(np.uint8(1), (500, 4096, 4096)))
    assert os.listdir() == []


@pytest.mark.parametrize(
    "setup, is_shown",
    [
        ("", False),
        ("import pty; os.dup2(pty.openpty()[1], 2)", True),
        ("sys.modules['ipykernel'] = sys", True),
    ],
)
def test_a_bar_shows_in_a_terminal_and_a_notebook(python, setup, is_shown):
    ended = python(f"""
import signal, tqdm.auto
tqdm.auto.tqdm = lambda **options: sys.exit(print(options['desc']))
signal.signal(signal.SIGALRM, lambda *_: sys.exit())
signal.alarm(2)
{setup}
{LONG}
""")
    assert ended.stdout == "median\n" * is_shown


def test_a_bar_moves_and_is_erased(capsys):
    class Slow:
        chunks, shape, dtype = (1, 2048, 4096), (8, 2048, 4096), np.dtype("u1")

        def __getitem__(self, key):
            time.sleep(0.15)
            return np.broadcast_to(np.uint8(0), self.shape)[key]

    imagekit.configure(progress=True)
    imagekit.imwrite("slow.tif", Slow())
    *lines, erased, _ = capsys.readouterr().err.split("\r")
    assert len({line[:13] for line in lines if line.startswith("writing:")}) > 1 and erased.isspace()


@pytest.mark.skipif(not hasattr(native, "_panic"), reason="needs the feature `testing`")
def test_a_panic_is_an_exception():
    with pytest.raises(RuntimeError, match="on purpose"):
        native._panic(imagekit._jobs.quiet_job())
    assert imagekit.filters.maximum([[1, 2]], 1).tolist() == [[2, 2]]


FORK = """
child = os.fork()
if child == 0:
    for device in ("auto", "gpu"):
        try:
            print(imagekit.filters.maximum(np.uint8([[1, 2]]), 1, device=device), flush=True)
        except RuntimeError as error:
            print(error, flush=True)
    os._exit(0)
os.waitpid(child, 0)
os._exit(0)
"""


def test_it_works_after_a_fork(python):
    ended = python("imagekit.describe_device(); imagekit.filters.maximum(np.uint8([[1, 2]]), 1)" + FORK)
    assert ended.stdout.startswith("[[2 2]]\n"), ended.stderr


def test_small_arrays_do_not_start_the_gpu(python, gpu):
    """So the child of a fork still can."""
    ended = python("imagekit.filters.maximum(np.uint8([[1, 2]]), 1)" + FORK)
    assert ended.stdout == "[[2 2]]\n" * 2, ended.stderr


def test_a_gpu_raises_after_a_fork(python, gpu):
    assert "'spawn'" in python("imagekit.describe_device('gpu')" + FORK).stdout.splitlines()[1]


def test_it_raises_after_a_fork_during_a_job(python):
    ended = python(f"""
started = threading.Event()
imagekit.configure(progress=lambda *_: started.set())
threading.Thread(target=lambda: {LONG}).start()
started.wait(){FORK}""")
    assert ended.stdout.count("forked while another thread") == 2, ended.stderr


def test_the_command_is_installed(command):
    assert subprocess.check_output([command, "--version"], text=True) == f"imagekit {imagekit.__version__}\n"
    failed = subprocess.run(
        [command, "info", "absent.tif", "--messages", "stdout"], check=False, capture_output=True, text=True
    )
    assert (failed.returncode, failed.stderr) == (1, "") and "absent.tif" in failed.stdout
    assert subprocess.run([command, "nonsense"], check=False, capture_output=True).returncode == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_the_command_leaves_nothing_when_it_is_stopped(command):
    imagekit.imwrite("in.tif", np.random.default_rng(0).random((32, 512, 512), np.float32), axes="ZYX")
    running = subprocess.Popen(
        [command, *["filter", "median", "in.tif", "out.tif", "--radius", "12", "--device", "cpu"]]
    )
    while len(os.listdir()) == 1 and running.poll() is None:
        time.sleep(0.01)
    running.send_signal(signal.SIGINT)
    assert (running.wait(10), os.listdir()) == (130, ["in.tif"])
