"""`up --local-model`: a GGUF model, served by llama.cpp as a supervised child process."""
