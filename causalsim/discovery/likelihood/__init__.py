"""Score-based methods, which compare whole models by penalised likelihood."""
