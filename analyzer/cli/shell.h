/* Keeps a command out of a launch that it is no task of.
 *
 * A command that is typed into a task's shell, as that of `srun --pty bash`, inherits the task's
 * variables. No other task runs it, so MPI_Init would wait for them for ever. */
#ifndef CS_SHELL_H
#define CS_SHELL_H

/* Removes the launcher's variables if this process only inherited them, so that it works alone. */
void cs_shell_leave_launch(void);

#endif
