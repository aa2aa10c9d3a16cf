import os
import subprocess
import sys

# The kernel may give a signal to any thread, which then leaves the main one asleep.
_SIGNALLED_ELSEWHERE = """
import signal, sys, threading, time
from bulkjobs.entrypoints.cli import main

def take_the_signal():
    sys.stdin.read()
    time.sleep(0.2)
    signal.pthread_kill(threading.get_ident(), signal.SIGTERM)

threading.Thread(target=take_the_signal).start()
sys.exit(main(["serve", "--port", "0"]))
"""


def test_serve_stops_whichever_thread_gets_the_signal(school):
    command, pipe = [sys.executable, "-c", _SIGNALLED_ELSEWHERE], subprocess.PIPE
    server = subprocess.Popen(command, env=os.environ | school.environ, stdin=pipe, stdout=pipe)
    school.enter_context(server)
    school.callback(server.kill)
    assert server.stdout.readline()
    server.stdin.close()
    assert server.wait(30) == 0
