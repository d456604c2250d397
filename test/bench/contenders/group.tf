# The resources that nodetide makes for a group, for OpenTofu.
terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}

provider "aws" {
  skip_metadata_api_check = true
}

variable "settings" {
  type = any
}

resource "aws_security_group" "nodes" {
  name_prefix = "${var.settings.group}-"
  vpc_id      = var.settings.vpcId
}

resource "aws_launch_template" "nodes" {
  name_prefix            = "${var.settings.group}-"
  vpc_security_group_ids = [var.settings.clusterSecurityGroupId, aws_security_group.nodes.id]

  block_device_mappings {
    device_name = "/dev/xvda"
    ebs {
      volume_size = 20
      volume_type = "gp3"
      encrypted   = true
    }
  }

  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 2
  }
}

resource "aws_eks_node_group" "nodes" {
  cluster_name           = var.settings.cluster
  node_group_name_prefix = "${var.settings.group}-"
  node_role_arn          = var.settings.nodeRoleArn
  subnet_ids             = var.settings.subnetIds
  instance_types         = [var.settings.instanceType]
  labels                 = { tier = var.settings.tier }

  launch_template {
    id      = aws_launch_template.nodes.id
    version = aws_launch_template.nodes.latest_version
  }

  scaling_config {
    min_size     = var.settings.min
    max_size     = var.settings.max
    desired_size = var.settings.desired
  }

  lifecycle {
    create_before_destroy = true
    ignore_changes        = [scaling_config[0].desired_size]
  }
}

resource "aws_autoscaling_group_tag" "hints" {
  for_each               = { "label/tier" = var.settings.tier, "resources/ephemeral-storage" = "20Gi" }
  autoscaling_group_name = aws_eks_node_group.nodes.resources[0].autoscaling_groups[0].name

  tag {
    key                 = "k8s.io/cluster-autoscaler/node-template/${each.key}"
    value               = each.value
    propagate_at_launch = false
  }
}
