# The shipped tasks. docs/config.md lists every setting.

# Where task1, task2 and task3 get their audio:
#   demo            synthetic, rendered offline
#   tut             the TUT 2017 development sets with their official folds (a large download)
#   tut-challenge   train on the development set, test on the evaluation set
dataset: demo

tasks:
  task1: # acoustic scenes: one label a clip
    systems: [mlp, gmm, cnn]

  task2: # rare events: a model for each class
    systems: [mlp, gmm, cnn]
    # Any setting of a system can be changed:
    # settings:
    #   mlp:
    #     model: {hidden: [100, 100]}
    #     decision: {threshold: 0.7}

  task3: # overlapping events
    systems: [mlp, gmm, cnn]

  tagging: # any number of labels a clip, without times
    systems: [mlp, gmm, cnn]

  singing: # singing or instrumental; `thesis` is a grid of 12 systems
    systems: [thesis, cnn]

  singer: # instrumental, or which singer
    systems: [thesis, cnn]
