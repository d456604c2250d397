# What each function needs in any deployment. scripts/package/policies.ts adds what the configuration calls for.
# The path keeps these roles apart from the node roles that the worker may edit, and member accounts trust it.
Resources:
  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      Path: /service/nodetide/${sls:stage}/
      AssumeRolePolicyDocument: &lambda
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: "sts:AssumeRole" }
      Policies:
        - PolicyName: service
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: { "Fn::GetAtt": [ApiLogGroup, Arn] }
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:DeleteItem
                  - dynamodb:ConditionCheckItem
                Resource: &table
                  Fn::Sub:
                    - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                    - Name: ${nodetide:table}
              - Effect: Allow
                Action:
                  - sqs:SendMessage
                Resource: { "Fn::GetAtt": [Queue, Arn] }
        - ${nodetide:apiPolicy}

  SlackRole:
    Type: AWS::IAM::Role
    Properties:
      Path: /service/nodetide/${sls:stage}/
      AssumeRolePolicyDocument: *lambda
      Policies:
        - PolicyName: service
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: { "Fn::GetAtt": [SlackLogGroup, Arn] }
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:DeleteItem
                  - dynamodb:ConditionCheckItem
                Resource: *table
              - Effect: Allow
                Action:
                  - sqs:SendMessage
                Resource: { "Fn::GetAtt": [Queue, Arn] }
        - ${nodetide:slackPolicy}

  EventsRole:
    Type: AWS::IAM::Role
    Properties:
      Path: /service/nodetide/${sls:stage}/
      AssumeRolePolicyDocument: *lambda
      Policies:
        - PolicyName: service
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: { "Fn::GetAtt": [EventsLogGroup, Arn] }
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:PutItem
                  - dynamodb:ConditionCheckItem
                Resource: *table
              - Effect: Allow
                Action:
                  - sqs:SendMessage
                Resource: { "Fn::GetAtt": [Queue, Arn] }

  SweepRole:
    Type: AWS::IAM::Role
    Properties:
      Path: /service/nodetide/${sls:stage}/
      AssumeRolePolicyDocument: *lambda
      Policies:
        - PolicyName: service
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: { "Fn::GetAtt": [SweepLogGroup, Arn] }
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:DeleteItem
                  - dynamodb:ConditionCheckItem
                Resource: *table
              - Effect: Allow
                Action:
                  - sqs:SendMessage
                Resource: { "Fn::GetAtt": [Queue, Arn] }
        - ${nodetide:sweepPolicy}

  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      Path: /service/nodetide/${sls:stage}/
      AssumeRolePolicyDocument: *lambda
      ManagedPolicyArns: ${nodetide:workerPolicyArns}
      Policies:
        - PolicyName: service
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["logs:CreateLogStream", "logs:PutLogEvents"]
                Resource: { "Fn::GetAtt": [WorkerLogGroup, Arn] }
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:DeleteItem
                  - dynamodb:ConditionCheckItem
                Resource: *table
              - Effect: Allow
                Action:
                  - sqs:SendMessage
                  - sqs:ReceiveMessage
                  - sqs:DeleteMessage
                  - sqs:ChangeMessageVisibility
                  - sqs:GetQueueAttributes
                Resource: { "Fn::GetAtt": [Queue, Arn] }
        - ${nodetide:workerPolicy}
