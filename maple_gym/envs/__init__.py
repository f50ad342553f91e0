"""The environments, one folder each. Importing this package registers them and loads none."""

import gymnasium as gym

gym.register(
    "OSMRouting-v0",
    entry_point="maple_gym.envs.routing.env:OSMRoutingEnv",
    vector_entry_point="maple_gym.envs.routing.env:OSMRoutingVectorEnv",
)
gym.register(
    "HomeGrid-v0",
    entry_point="maple_gym.envs.homegrid.env:HomeGridEnv",
    vector_entry_point="maple_gym.envs.homegrid.env:HomeGridVectorEnv",
)
gym.register(
    "DSSATCrop-v0",
    entry_point="maple_gym.envs.crop.env:DSSATCropEnv",
    vector_entry_point="maple_gym.envs.crop.env:DSSATCropVectorEnv",
)
gym.register(
    "MachineMaintenance-v0",
    entry_point="maple_gym.envs.maintenance.env:MaintenanceEnv",
    vector_entry_point="maple_gym.envs.maintenance.env:MaintenanceVectorEnv",
)
