template <class Word>
void run(Target /*target*/, const CpuContext& context, const DiagonalProblem<Word>& problem);
